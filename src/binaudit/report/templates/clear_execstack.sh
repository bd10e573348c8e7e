# patchelf can do this only since 0.18, so the usual case does without.
# The header is looked for each time, since patchelf moves it.
clear_execstack() {
  number() { echo $(od -An -tu"$2" -j"$1" -N"$2" "$file"); }
  file=$1
  if [ "$(number 2 2) $(number 4 2)" = "17996 258" ]; then  # 64 bits, little-endian
    at=$(number 32 8)
    end=$((at + 56 * $(number 56 2)))
    while [ "$at" -lt "$end" ]; do
      if [ "$(number "$at" 4)" = 1685382481 ]; then  # PT_GNU_STACK, whose flags become RW
        printf '\006' | dd of="$file" bs=1 seek=$((at + 4)) conv=notrunc 2>/dev/null
        return
      fi
      at=$((at + 56))
    done
  fi
  patchelf --clear-execstack "$file"
}
