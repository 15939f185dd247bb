;; The loops of page encoding that JavaScript runs several times slower. `kernels.ts` calls them.
;;
;; A page's values lie at INPUT, and a loop may touch up to 32 bytes past the end of any region. A
;; dictionary is a hash table with linear probing. Its SLOTS hold an entry's number plus one, in 16 bits,
;; or 0 if they are free. Its entries lie side by side at KEYS.
(module
  ;; The memory never grows, because after growth V8 slows down every typed array in the process.
  (memory (export "memory") 320 320)

  (global $SLOTS (export "SLOTS") i32 (i32.const 0))
  ;; For each entry, the last row that held it.
  (global $ROWS (export "ROWS") i32 (i32.const 0x20000))
  (global $KEY_OFFSETS (export "KEY_OFFSETS") i32 (i32.const 0x40000))
  (global $KEYS (export "KEYS") i32 (i32.const 0x70000))
  (global $INPUT (export "INPUT") i32 (i32.const 0x100000))
  (global $OFFSETS (export "OFFSETS") i32 (i32.const 0x510000))
  (global $OUTPUT (export "OUTPUT") i32 (i32.const 0x920000))

  (global $MOST_ENTRIES i32 (i32.const 0x8000))
  (global $MOST_KEY_BYTES i32 (i32.const 0x80000))
  ;; Only values that were chosen to collide need this many probes.
  (global $MOST_PROBES i32 (i32.const 512))
  (global $GOLDEN i64 (i64.const 0x9e3779b97f4a7c15))

  ;; Writes the entry of each row to OUTPUT, for values of 4 or 8 bytes. Returns the new number of
  ;; entries, or -1 if the dictionary is full.
  (func (export "indexNumbers")
    (param $row i32) (param $end i32) (param $size i32) (param $width i32) (result i32)
    (local $mask i64) (local $value i64) (local $hash i64)
    (local $slot i32) (local $id i32) (local $probes i32)
    (local.set $mask
      (select (i64.const -1) (i64.const 0xffffffff) (i32.eq (local.get $width) (i32.const 8))))
    (loop $rows
      (if (i32.ge_u (local.get $row) (local.get $end)) (then (return (local.get $size))))
      (local.set $value
        (i64.and
          (i64.load (i32.add (global.get $INPUT) (i32.mul (local.get $row) (local.get $width))))
          (local.get $mask)))
      (local.set $hash (i64.mul (local.get $value) (global.get $GOLDEN)))
      (local.set $hash (i64.xor (local.get $hash) (i64.shr_u (local.get $hash) (i64.const 32))))
      (local.set $slot
        (i32.wrap_i64 (i64.shr_u (i64.mul (local.get $hash) (global.get $GOLDEN)) (i64.const 47))))
      (local.set $probes (i32.const 0))
      (block $found
        (loop $probe
          (local.set $slot (i32.and (local.get $slot) (i32.const 0x1fffe)))
          (local.set $id (i32.sub (i32.load16_u (local.get $slot)) (i32.const 1)))
          (if (i32.lt_s (local.get $id) (i32.const 0))
            (then
              (if (i32.eq (local.get $size) (global.get $MOST_ENTRIES))
                (then (return (i32.const -1))))
              (local.set $id (local.get $size))
              (local.set $size (i32.add (local.get $size) (i32.const 1)))
              (i32.store16 (local.get $slot) (local.get $size))
              (i64.store
                (i32.add (global.get $KEYS) (i32.mul (local.get $id) (local.get $width)))
                (local.get $value))
              (br $found)))
          (br_if $found
            (i64.eq
              (i64.and
                (i64.load (i32.add (global.get $KEYS) (i32.mul (local.get $id) (local.get $width))))
                (local.get $mask))
              (local.get $value)))
          (local.set $slot (i32.add (local.get $slot) (i32.const 2)))
          (local.set $probes (i32.add (local.get $probes) (i32.const 1)))
          (br_if $probe (i32.le_u (local.get $probes) (global.get $MOST_PROBES)))
          (return (i32.const -1))))
      (i32.store
        (i32.add (global.get $OUTPUT) (i32.shl (local.get $row) (i32.const 2)))
        (local.get $id))
      (i32.store
        (i32.add (global.get $ROWS) (i32.shl (local.get $id) (i32.const 2)))
        (local.get $row))
      (local.set $row (i32.add (local.get $row) (i32.const 1)))
      (br $rows))
    (unreachable))

  ;; The same for values that are located by OFFSETS. A value is its whole blocks of 32 bytes and then
  ;; a masked tail of 0 to 31 bytes, so that no branch depends on the length of a short one.
  (func (export "indexBytes") (param $row i32) (param $end i32) (param $size i32) (result i32)
    (local $at i32) (local $length i32) (local $blocks i32) (local $i i32) (local $key i32)
    (local $slot i32) (local $id i32) (local $probes i32) (local $hash i64)
    (local $lowMask v128) (local $highMask v128) (local $low v128) (local $high v128) (local $diff v128)
    (loop $rows
      (if (i32.ge_u (local.get $row) (local.get $end)) (then (return (local.get $size))))
      (local.set $i (i32.add (global.get $OFFSETS) (i32.shl (local.get $row) (i32.const 2))))
      (local.set $at (i32.load (local.get $i)))
      (local.set $length (i32.sub (i32.load offset=4 (local.get $i)) (local.get $at)))
      (local.set $at (i32.add (local.get $at) (global.get $INPUT)))
      (local.set $blocks (i32.and (local.get $length) (i32.const -32)))
      (local.set $diff (i8x16.splat (i32.and (local.get $length) (i32.const 31))))
      (local.set $lowMask
        (i8x16.gt_s (local.get $diff) (v128.const i8x16 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)))
      (local.set $highMask
        (i8x16.gt_s
          (local.get $diff)
          (v128.const i8x16 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31)))
      (local.set $i (i32.add (local.get $at) (local.get $blocks)))
      (local.set $low (v128.and (v128.load (local.get $i)) (local.get $lowMask)))
      (local.set $high (v128.and (v128.load offset=16 (local.get $i)) (local.get $highMask)))

      (local.set $hash
        (i64.add
          (i64.add
            (i64.mul (i64x2.extract_lane 0 (local.get $low)) (global.get $GOLDEN))
            (i64.rotl
              (i64.mul (i64x2.extract_lane 1 (local.get $low)) (global.get $GOLDEN))
              (i64.const 17)))
          (i64.add
            (i64.rotl
              (i64.mul (i64x2.extract_lane 0 (local.get $high)) (global.get $GOLDEN))
              (i64.const 29))
            (i64.rotl
              (i64.mul (i64x2.extract_lane 1 (local.get $high)) (global.get $GOLDEN))
              (i64.const 43)))))
      (local.set $hash (i64.xor (local.get $hash) (i64.extend_i32_u (local.get $length))))
      (loop $words
        (if (i32.gt_u (local.get $i) (local.get $at))
          (then
            (local.set $i (i32.sub (local.get $i) (i32.const 8)))
            (local.set $hash
              (i64.rotl
                (i64.mul (i64.xor (local.get $hash) (i64.load (local.get $i))) (global.get $GOLDEN))
                (i64.const 29)))
            (br $words))))
      (local.set $hash (i64.xor (local.get $hash) (i64.shr_u (local.get $hash) (i64.const 32))))
      (local.set $slot
        (i32.wrap_i64 (i64.shr_u (i64.mul (local.get $hash) (global.get $GOLDEN)) (i64.const 47))))

      (local.set $probes (i32.const 0))
      (block $found
        (loop $probe
          (local.set $slot (i32.and (local.get $slot) (i32.const 0x1fffe)))
          (local.set $id (i32.sub (i32.load16_u (local.get $slot)) (i32.const 1)))
          (if (i32.lt_s (local.get $id) (i32.const 0))
            (then
              (local.set $id (local.get $size))
              (local.set $i
                (i32.add (global.get $KEY_OFFSETS) (i32.shl (local.get $id) (i32.const 2))))
              (local.set $key (i32.load (local.get $i)))
              (if
                (i32.or
                  (i32.eq (local.get $size) (global.get $MOST_ENTRIES))
                  (i32.gt_u
                    (i32.add (local.get $key) (local.get $length))
                    (global.get $MOST_KEY_BYTES)))
                (then (return (i32.const -1))))
              (local.set $size (i32.add (local.get $size) (i32.const 1)))
              (i32.store16 (local.get $slot) (local.get $size))
              (i32.store offset=4 (local.get $i) (i32.add (local.get $key) (local.get $length)))
              (memory.copy
                (i32.add (global.get $KEYS) (local.get $key))
                (local.get $at)
                (local.get $length))
              (br $found)))
          (local.set $i (i32.add (global.get $KEY_OFFSETS) (i32.shl (local.get $id) (i32.const 2))))
          (local.set $key (i32.load (local.get $i)))
          (if (i32.eq (i32.sub (i32.load offset=4 (local.get $i)) (local.get $key)) (local.get $length))
            (then
              (local.set $key (i32.add (local.get $key) (global.get $KEYS)))
              (local.set $i (i32.add (local.get $key) (local.get $blocks)))
              (local.set $diff
                (v128.or
                  (v128.xor
                    (v128.and (v128.load (local.get $i)) (local.get $lowMask))
                    (local.get $low))
                  (v128.xor
                    (v128.and (v128.load offset=16 (local.get $i)) (local.get $highMask))
                    (local.get $high))))
              (local.set $i (local.get $blocks))
              (loop $compare
                (if (local.get $i)
                  (then
                    (local.set $i (i32.sub (local.get $i) (i32.const 16)))
                    (local.set $diff
                      (v128.or
                        (local.get $diff)
                        (v128.xor
                          (v128.load (i32.add (local.get $key) (local.get $i)))
                          (v128.load (i32.add (local.get $at) (local.get $i))))))
                    (br $compare))))
              (br_if $found (i32.eqz (v128.any_true (local.get $diff))))))
          (local.set $slot (i32.add (local.get $slot) (i32.const 2)))
          (local.set $probes (i32.add (local.get $probes) (i32.const 1)))
          (br_if $probe (i32.le_u (local.get $probes) (global.get $MOST_PROBES)))
          (return (i32.const -1))))
      (i32.store
        (i32.add (global.get $OUTPUT) (i32.shl (local.get $row) (i32.const 2)))
        (local.get $id))
      (i32.store
        (i32.add (global.get $ROWS) (i32.shl (local.get $id) (i32.const 2)))
        (local.get $row))
      (local.set $row (i32.add (local.get $row) (i32.const 1)))
      (br $rows))
    (unreachable))

  ;; Writes each value to OUTPUT after its length, as the plain encoding has it.
  (func (export "joinByteArrays") (param $count i32)
    (local $offset i32) (local $last i32) (local $from i32) (local $to i32) (local $length i32)
    (local $i i32)
    (local.set $offset (global.get $OFFSETS))
    (local.set $last (i32.add (global.get $OFFSETS) (i32.shl (local.get $count) (i32.const 2))))
    (local.set $to (global.get $OUTPUT))
    (loop $values
      (if (i32.eq (local.get $offset) (local.get $last)) (then (return)))
      (local.set $from (i32.load (local.get $offset)))
      (local.set $length (i32.sub (i32.load offset=4 (local.get $offset)) (local.get $from)))
      (local.set $from (i32.add (local.get $from) (global.get $INPUT)))
      (i32.store (local.get $to) (local.get $length))
      (local.set $i (i32.const 0))
      (loop $blocks
        (v128.store offset=4
          (i32.add (local.get $to) (local.get $i))
          (v128.load (i32.add (local.get $from) (local.get $i))))
        (v128.store offset=20
          (i32.add (local.get $to) (local.get $i))
          (v128.load offset=16 (i32.add (local.get $from) (local.get $i))))
        (local.set $i (i32.add (local.get $i) (i32.const 32)))
        (br_if $blocks (i32.lt_u (local.get $i) (local.get $length))))
      (local.set $to (i32.add (i32.add (local.get $to) (local.get $length)) (i32.const 4)))
      (local.set $offset (i32.add (local.get $offset) (i32.const 4)))
      (br $values))))
