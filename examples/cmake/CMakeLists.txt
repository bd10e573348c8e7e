cmake_minimum_required(VERSION 3.21)
project(engine C)

add_library(engine SHARED ../demo/engine.c)
set_target_properties(engine PROPERTIES INSTALL_RPATH "$ORIGIN")
install(TARGETS engine LIBRARY DESTINATION lib)

# Check the installed tree: CMake rewrites the search path when it installs.
enable_testing()
find_program(BINAUDIT binaudit REQUIRED)
set(stage "${CMAKE_BINARY_DIR}/stage")
add_test(NAME clean-stage COMMAND "${CMAKE_COMMAND}" -E rm -rf "${stage}")
add_test(NAME stage COMMAND "${CMAKE_COMMAND}" --install "${CMAKE_BINARY_DIR}" --prefix "${stage}")
add_test(NAME binaudit COMMAND "${BINAUDIT}" check -p "${CMAKE_CURRENT_SOURCE_DIR}/binaudit.yaml" "${stage}")
set_tests_properties(clean-stage stage PROPERTIES FIXTURES_SETUP staged)
set_tests_properties(stage PROPERTIES DEPENDS clean-stage)
set_tests_properties(binaudit PROPERTIES FIXTURES_REQUIRED staged)
