from binaudit.cli import main

main()
