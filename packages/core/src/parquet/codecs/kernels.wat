;; The loops of page decoding that JavaScript runs several times slower. `kernels.ts` calls them.
;;
;; Arguments are addresses. Every loop may read and write up to 128 bytes past the end of a region, so
;; the caller leaves that much between regions.
(module
  ;; The memory never grows, because growth detaches its buffer. After any buffer has been detached,
  ;; V8 slows down every typed array in the process.
  (memory (export "memory") 128 128)

  ;; Expands Snappy's elements, which follow its length prefix. Returns whether they were well formed
  ;; and filled the output exactly. An element is a literal (kind 0), or a copy of earlier output with
  ;; an offset of one, two or four bytes (kinds 1 to 3).
  (func (export "snappy")
    (param $in i32) (param $inEnd i32) (param $outStart i32) (param $outEnd i32) (result i32)
    (local $out i32) (local $tag i32) (local $kind i32) (local $word i32) (local $length i32)
    (local $offset i32) (local $end i32)
    (local.set $out (local.get $outStart))
    (block $done
      (loop $element
        (br_if $done (i32.ge_u (local.get $in) (local.get $inEnd)))
        (br_if $done (i32.ge_u (local.get $out) (local.get $outEnd)))
        (local.set $tag (i32.load8_u (local.get $in)))
        (local.set $word (i32.load offset=1 (local.get $in)))
        (local.set $kind (i32.and (local.get $tag) (i32.const 3)))
        (local.set $length
          (select
            (i32.add (i32.and (i32.shr_u (local.get $tag) (i32.const 2)) (i32.const 7)) (i32.const 4))
            (i32.add (i32.shr_u (local.get $tag) (i32.const 2)) (i32.const 1))
            (i32.eq (local.get $kind) (i32.const 1))))
        (local.set $offset
          (select
            (i32.or
              (i32.shl (i32.shr_u (local.get $tag) (i32.const 5)) (i32.const 8))
              (i32.and (local.get $word) (i32.const 255)))
            (i32.and (local.get $word) (i32.const 65535))
            (i32.eq (local.get $kind) (i32.const 1))))

        ;; Most elements are short, and do not overlap their source. Literals and copies then share
        ;; one path, since the processor cannot predict which comes next.
        (block $unusual
          (br_if $unusual (i32.gt_u (local.get $length) (i32.const 32)))
          (br_if $unusual (i32.eq (local.get $kind) (i32.const 3)))
          (br_if $unusual
            (i32.lt_s
              (select
                (i32.or
                  (i32.sub (local.get $offset) (local.get $length))
                  (i32.sub (i32.sub (local.get $out) (local.get $outStart)) (local.get $offset)))
                (i32.const 0)
                (local.get $kind))
              (i32.const 0)))
          (local.set $end
            (select
              (i32.sub (local.get $out) (local.get $offset))
              (i32.add (local.get $in) (i32.const 1))
              (local.get $kind)))
          (if (i32.le_u (local.get $length) (i32.const 16))
            (then (v128.store (local.get $out) (v128.load (local.get $end))))
            (else
              (v128.store (local.get $out) (v128.load (local.get $end)))
              (v128.store offset=16 (local.get $out) (v128.load offset=16 (local.get $end)))))
          (local.set $out (i32.add (local.get $out) (local.get $length)))
          (local.set $in
            (i32.add
              (i32.add (local.get $in) (i32.const 1))
              (select
                (local.get $kind)
                (i32.add (i32.shr_u (local.get $tag) (i32.const 2)) (i32.const 1))
                (local.get $kind))))
          (br $element))

        (local.set $in (i32.add (local.get $in) (i32.const 1)))
        (if (i32.eqz (local.get $kind))
          (then
            ;; From 61 on, the tag counts the bytes that hold the literal's length.
            (if (i32.gt_u (local.get $length) (i32.const 60))
              (then
                (local.set $in (i32.add (local.get $in) (i32.sub (local.get $length) (i32.const 60))))
                (local.set $length
                  (i32.and
                    (local.get $word)
                    (i32.shr_u
                      (i32.const -1)
                      (i32.shl (i32.sub (i32.const 64) (local.get $length)) (i32.const 3)))))
                (if (i32.ge_u (local.get $length) (local.get $outEnd)) (then (return (i32.const 0))))
                (local.set $length (i32.add (local.get $length) (i32.const 1)))))
            (local.set $end (i32.add (local.get $out) (local.get $length)))
            (if
              (i32.or
                (i32.gt_u (local.get $end) (local.get $outEnd))
                (i32.gt_u (i32.add (local.get $in) (local.get $length)) (local.get $inEnd)))
              (then (return (i32.const 0))))
            (local.set $word (local.get $in))
            (local.set $in (i32.add (local.get $in) (local.get $length))))
          (else
            (if (i32.eq (local.get $kind) (i32.const 3))
              (then
                (local.set $offset (local.get $word))
                (local.set $in (i32.add (local.get $in) (i32.const 1)))))
            (local.set $in (i32.add (local.get $in) (local.get $kind)))
            (if
              (i32.ge_u
                (i32.sub (local.get $offset) (i32.const 1))
                (i32.sub (local.get $out) (local.get $outStart)))
              (then (return (i32.const 0))))
            (local.set $end (i32.add (local.get $out) (local.get $length)))
            (local.set $word (i32.sub (local.get $out) (local.get $offset)))
            ;; A copy from close behind repeats a pattern, and each pass doubles what there is of it.
            (block $apart
              (loop $double
                (br_if $apart (i32.ge_u (local.get $offset) (i32.const 16)))
                (v128.store (local.get $out) (v128.load (local.get $word)))
                (local.set $out (i32.add (local.get $out) (local.get $offset)))
                (local.set $offset (i32.shl (local.get $offset) (i32.const 1)))
                (br_if $double (i32.lt_u (local.get $out) (local.get $end)))))))
        (loop $stride
          (v128.store (local.get $out) (v128.load (local.get $word)))
          (local.set $word (i32.add (local.get $word) (i32.const 16)))
          (local.set $out (i32.add (local.get $out) (i32.const 16)))
          (br_if $stride (i32.lt_u (local.get $out) (local.get $end))))
        (local.set $out (local.get $end))
        (br $element)))
    (i32.and
      (i32.eq (local.get $in) (local.get $inEnd))
      (i32.eq (local.get $out) (local.get $outEnd))))

  ;; Splits plain byte arrays, each a length and then its bytes, into the bytes side by side at `out`
  ;; and where each value ends. Returns the size of the bytes, or -1 if the input is cut short.
  (func (export "splitByteArrays")
    (param $in i32) (param $inEnd i32) (param $ends i32) (param $endsEnd i32) (param $out i32)
    (result i32)
    (local $size i32) (local $length i32) (local $done i32) (local $to i32)
    (block $finished
      (loop $value
        (br_if $finished (i32.ge_u (local.get $ends) (local.get $endsEnd)))
        (local.set $length (i32.load (local.get $in)))
        (local.set $in (i32.add (local.get $in) (i32.const 4)))
        (if
          (i32.or
            (i32.gt_u (local.get $in) (local.get $inEnd))
            (i32.gt_u (local.get $length) (i32.sub (local.get $inEnd) (local.get $in))))
          (then (return (i32.const -1))))
        (local.set $done (i32.const 0))
        (loop $stride
          (local.set $to (i32.add (i32.add (local.get $out) (local.get $size)) (local.get $done)))
          (v128.store (local.get $to) (v128.load (i32.add (local.get $in) (local.get $done))))
          (v128.store offset=16
            (local.get $to)
            (v128.load offset=16 (i32.add (local.get $in) (local.get $done))))
          (local.set $done (i32.add (local.get $done) (i32.const 32)))
          (br_if $stride (i32.lt_u (local.get $done) (local.get $length))))
        (local.set $in (i32.add (local.get $in) (local.get $length)))
        (local.set $size (i32.add (local.get $size) (local.get $length)))
        (i32.store (local.get $ends) (local.get $size))
        (local.set $ends (i32.add (local.get $ends) (i32.const 4)))
        (br $value)))
    (local.get $size))

  ;; Copies a dictionary's entry for each index to `out`. Each index is replaced by where its value
  ;; ends. Returns the size of the bytes, or -1 if an index is out of range.
  (func (export "lookUpBytes")
    (param $index i32) (param $indexEnd i32) (param $offsets i32) (param $entries i32)
    (param $bytes i32) (param $out i32) (result i32)
    (local $size i32) (local $at i32) (local $from i32) (local $to i32) (local $length i32)
    (block $finished
      (loop $value
        (br_if $finished (i32.ge_u (local.get $index) (local.get $indexEnd)))
        (local.set $at (i32.load (local.get $index)))
        (if (i32.ge_u (local.get $at) (local.get $entries)) (then (return (i32.const -1))))
        (local.set $at (i32.add (local.get $offsets) (i32.shl (local.get $at) (i32.const 2))))
        (local.set $from (i32.load (local.get $at)))
        (local.set $length (i32.sub (i32.load offset=4 (local.get $at)) (local.get $from)))
        (local.set $from (i32.add (local.get $bytes) (local.get $from)))
        (local.set $to (i32.add (local.get $out) (local.get $size)))
        (local.set $size (i32.add (local.get $size) (local.get $length)))
        (loop $stride
          (v128.store (local.get $to) (v128.load (local.get $from)))
          (v128.store offset=16 (local.get $to) (v128.load offset=16 (local.get $from)))
          (local.set $to (i32.add (local.get $to) (i32.const 32)))
          (local.set $from (i32.add (local.get $from) (i32.const 32)))
          (local.set $length (i32.sub (local.get $length) (i32.const 32)))
          (br_if $stride (i32.gt_s (local.get $length) (i32.const 0))))
        (i32.store (local.get $index) (local.get $size))
        (local.set $index (i32.add (local.get $index) (i32.const 4)))
        (br $value)))
    (local.get $size))

  ;; Unpacks values of `width` bits, at most 32, to one word each.
  (func $unpack (param $in i32) (param $width i32) (param $out i32) (param $outEnd i32)
    (local $bit i32) (local $mask i64) (local $bits i64) (local $step i64)
    (local.set $step (i64.extend_i32_u (local.get $width)))
    (local.set $mask (i64.sub (i64.shl (i64.const 1) (local.get $step)) (i64.const 1)))
    ;; One load of 64 bits holds four narrow values at any bit offset.
    (if (i32.le_u (local.get $width) (i32.const 14))
      (then
        (loop $four
          (local.set $bits
            (i64.shr_u
              (i64.load (i32.add (local.get $in) (i32.shr_u (local.get $bit) (i32.const 3))))
              (i64.extend_i32_u (i32.and (local.get $bit) (i32.const 7)))))
          (i64.store32 (local.get $out) (i64.and (local.get $bits) (local.get $mask)))
          (local.set $bits (i64.shr_u (local.get $bits) (local.get $step)))
          (i64.store32 offset=4 (local.get $out) (i64.and (local.get $bits) (local.get $mask)))
          (local.set $bits (i64.shr_u (local.get $bits) (local.get $step)))
          (i64.store32 offset=8 (local.get $out) (i64.and (local.get $bits) (local.get $mask)))
          (local.set $bits (i64.shr_u (local.get $bits) (local.get $step)))
          (i64.store32 offset=12 (local.get $out) (i64.and (local.get $bits) (local.get $mask)))
          (local.set $bit (i32.add (local.get $bit) (i32.shl (local.get $width) (i32.const 2))))
          (local.set $out (i32.add (local.get $out) (i32.const 16)))
          (br_if $four (i32.lt_u (local.get $out) (local.get $outEnd))))
        (return)))
    (loop $one
      (i64.store32
        (local.get $out)
        (i64.and
          (i64.shr_u
            (i64.load (i32.add (local.get $in) (i32.shr_u (local.get $bit) (i32.const 3))))
            (i64.extend_i32_u (i32.and (local.get $bit) (i32.const 7))))
          (local.get $mask)))
      (local.set $bit (i32.add (local.get $bit) (local.get $width)))
      (local.set $out (i32.add (local.get $out) (i32.const 4)))
      (br_if $one (i32.lt_u (local.get $out) (local.get $outEnd)))))

  ;; Decodes the runs that `pages/rle.ts` describes, to one word each. `width` is from 1 to 31. Returns
  ;; whether they were well formed.
  (func (export "decodeRuns")
    (param $in i32) (param $inEnd i32) (param $width i32) (param $out i32) (param $outEnd i32)
    (result i32)
    (local $header i32) (local $shift i32) (local $byte i32) (local $count i32) (local $end i32)
    (local $value i32)
    (loop $run
      (if (i32.ge_u (local.get $out) (local.get $outEnd)) (then (return (i32.const 1))))
      (local.set $header (i32.const 0))
      (local.set $shift (i32.const 0))
      (loop $varint
        (if
          (i32.or
            (i32.ge_u (local.get $in) (local.get $inEnd))
            (i32.gt_u (local.get $shift) (i32.const 21)))
          (then (return (i32.const 0))))
        (local.set $byte (i32.load8_u (local.get $in)))
        (local.set $in (i32.add (local.get $in) (i32.const 1)))
        (local.set $header
          (i32.or
            (local.get $header)
            (i32.shl (i32.and (local.get $byte) (i32.const 127)) (local.get $shift))))
        (local.set $shift (i32.add (local.get $shift) (i32.const 7)))
        (br_if $varint (i32.ge_u (local.get $byte) (i32.const 128))))
      (local.set $count
        (i32.shl
          (i32.shr_u (local.get $header) (i32.const 1))
          (select (i32.const 3) (i32.const 0) (i32.and (local.get $header) (i32.const 1)))))
      (local.set $end (i32.shr_u (i32.sub (local.get $outEnd) (local.get $out)) (i32.const 2)))
      (if (i32.gt_u (local.get $count) (local.get $end)) (then (local.set $count (local.get $end))))
      (local.set $end (i32.add (local.get $out) (i32.shl (local.get $count) (i32.const 2))))
      (local.set $value (local.get $in))
      (local.set $in
        (i32.add
          (local.get $in)
          (i32.shr_u
            (i32.add
              (i32.mul
                (local.get $width)
                (select (local.get $count) (i32.const 1) (i32.and (local.get $header) (i32.const 1))))
              (i32.const 7))
            (i32.const 3))))
      (if (i32.gt_u (local.get $in) (local.get $inEnd)) (then (return (i32.const 0))))
      (if (i32.and (local.get $header) (i32.const 1))
        (then (call $unpack (local.get $value) (local.get $width) (local.get $out) (local.get $end)))
        (else
          ;; The value takes whole bytes, and the load may take in some that follow it.
          (local.set $value
            (i32.and
              (i32.load (local.get $value))
              (i32.shr_u
                (i32.const -1)
                (i32.shl (i32.sub (local.get $value) (local.get $in)) (i32.const 3)))))
          (if (i32.shr_u (local.get $value) (local.get $width)) (then (return (i32.const 0))))
          (loop $repeat
            (v128.store (local.get $out) (i32x4.splat (local.get $value)))
            (local.set $out (i32.add (local.get $out) (i32.const 16)))
            (br_if $repeat (i32.lt_u (local.get $out) (local.get $end))))))
      (local.set $out (local.get $end))
      (br $run))
    (unreachable))

  ;; Copies a dictionary's entry of `width` bytes, at most 16, for each index to `out`. Returns whether
  ;; every index was in range.
  (func (export "lookUpFixed")
    (param $index i32) (param $indexEnd i32) (param $bytes i32) (param $entries i32)
    (param $width i32) (param $out i32) (result i32)
    (local $at i32)
    (block $finished
      (loop $value
        (br_if $finished (i32.ge_u (local.get $index) (local.get $indexEnd)))
        (local.set $at (i32.load (local.get $index)))
        (if (i32.ge_u (local.get $at) (local.get $entries)) (then (return (i32.const 0))))
        (v128.store
          (local.get $out)
          (v128.load (i32.add (local.get $bytes) (i32.mul (local.get $at) (local.get $width)))))
        (local.set $out (i32.add (local.get $out) (local.get $width)))
        (local.set $index (i32.add (local.get $index) (i32.const 4)))
        (br $value)))
    (i32.const 1))

  ;; Extends signed integers of 64 bits to 128.
  (func (export "extendLongs") (param $in i32) (param $inEnd i32) (param $out i32)
    (local $value i64)
    (loop $long
      (local.set $value (i64.load (local.get $in)))
      (i64.store (local.get $out) (local.get $value))
      (i64.store offset=8 (local.get $out) (i64.shr_s (local.get $value) (i64.const 63)))
      (local.set $out (i32.add (local.get $out) (i32.const 16)))
      (local.set $in (i32.add (local.get $in) (i32.const 8)))
      (br_if $long (i32.lt_u (local.get $in) (local.get $inEnd)))))
)
