; Linked into every compiled program.
;
; A slot is three words: its data, aligned to 64 bytes; its capacity in bytes; and the block that
; the data lies in. The workspace's first word counts the bytes in all of its slots.

declare ptr @realloc(ptr, i64)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare i64 @llvm.umax.i64(i64, i64)
declare i64 @loopgrad_free_memory()

; Returns whether there was memory enough. The capacity grows by half at least, so that appending
; takes constant time. Before taking over 32 MB, it makes sure that the machine has that, and the
; third of this workspace that may not have been touched yet.
define internal i1 @grow(ptr %workspace, ptr %slot, i64 %bytes, i1 %keeps) noinline cold nounwind {
  %capacity_at = getelementptr i64, ptr %slot, i64 1
  %block_at = getelementptr i64, ptr %slot, i64 2
  %data = load ptr, ptr %slot
  %capacity = load i64, ptr %capacity_at
  %block = load ptr, ptr %block_at
  %half = lshr i64 %capacity, 1
  %more = add i64 %capacity, %half
  %wanted = call i64 @llvm.umax.i64(i64 %bytes, i64 %more)
  %absurd = icmp slt i64 %wanted, 0
  %total = load i64, ptr %workspace
  %added = sub i64 %wanted, %capacity
  %is_much = icmp ugt i64 %added, 33554432
  br i1 %is_much, label %ask, label %resize
ask:
  %free = call i64 @loopgrad_free_memory()
  %untouched = udiv i64 %total, 3
  %spare = sub i64 %free, %untouched
  %is_short = icmp slt i64 %spare, %added
  %is_hopeless = or i1 %absurd, %is_short
  br i1 %is_hopeless, label %failed, label %resize
resize:
  %padded = add i64 %wanted, 64
  %new_block = call ptr @realloc(ptr %block, i64 %padded)
  %refused = icmp eq ptr %new_block, null
  br i1 %refused, label %failed, label %align
align:
  %data_word = ptrtoint ptr %data to i64
  %block_word = ptrtoint ptr %block to i64
  %new_word = ptrtoint ptr %new_block to i64
  %old_gap = sub i64 %data_word, %block_word
  %negated = sub i64 0, %new_word
  %gap = and i64 %negated, 63
  %moved = getelementptr i8, ptr %new_block, i64 %old_gap
  %new_data = getelementptr i8, ptr %new_block, i64 %gap
  %shifted = icmp ne i64 %gap, %old_gap
  %must_move = and i1 %shifted, %keeps
  %kept = select i1 %must_move, i64 %capacity, i64 0
  call void @llvm.memmove.p0.p0.i64(ptr %new_data, ptr %moved, i64 %kept, i1 false)
  store ptr %new_data, ptr %slot
  store i64 %wanted, ptr %capacity_at
  store ptr %new_block, ptr %block_at
  %new_total = add i64 %total, %added
  store i64 %new_total, ptr %workspace
  ret i1 true
failed:
  ret i1 false
}

; By repeated squaring. The result wraps.
define internal i64 @integer_pow(i64 %x, i64 %y) alwaysinline nounwind willreturn memory(none) {
entry:
  br label %loop
loop:
  %result = phi i64 [1, %entry], [%next, %loop]
  %base = phi i64 [%x, %entry], [%square, %loop]
  %bits = phi i64 [%y, %entry], [%rest, %loop]
  %is_odd = trunc i64 %bits to i1
  %factor = select i1 %is_odd, i64 %base, i64 1
  %next = mul i64 %result, %factor
  %square = mul i64 %base, %base
  %rest = lshr i64 %bits, 1
  %is_done = icmp eq i64 %rest, 0
  br i1 %is_done, label %done, label %loop
done:
  ret i64 %next
}
