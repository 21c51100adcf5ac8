; Linked into programs that have a parallel loop.
;
; The loop's body is a function `status (captured, words, workspace, start, stop)` of a range of
; lanes. A job is six words: that function, what it captured, the next lane, the lane count, how
; many lanes to take at once, and the first lane of the lowest range that failed.

declare i32 @clock_gettime(i32, ptr)
declare i64 @llvm.smin.i64(i64, i64)

; Set from Python. It runs `work` on this thread and on the pool's, and returns when all have.
@share = global ptr null

define internal i64 @nanoseconds() nounwind {
  %time = alloca [2 x i64]
  call i32 @clock_gettime(i32 1, ptr %time)
  %seconds = load i64, ptr %time
  %rest_at = getelementptr i64, ptr %time, i64 1
  %rest = load i64, ptr %rest_at
  %whole = mul i64 %seconds, 1000000000
  %total = add i64 %whole, %rest
  ret i64 %total
}

; Takes ranges of lanes until none is left, so uneven lanes balance.
define void @work(ptr %job, ptr %words, ptr %workspace) nounwind {
entry:
  %captured_at = getelementptr i64, ptr %job, i64 1
  %next_at = getelementptr i64, ptr %job, i64 2
  %count_at = getelementptr i64, ptr %job, i64 3
  %grain_at = getelementptr i64, ptr %job, i64 4
  %failed_at = getelementptr i64, ptr %job, i64 5
  %lanes = load ptr, ptr %job
  %captured = load ptr, ptr %captured_at
  %count = load i64, ptr %count_at
  %grain = load i64, ptr %grain_at
  br label %take
take:
  %start = atomicrmw add ptr %next_at, i64 %grain seq_cst
  %is_left = icmp slt i64 %start, %count
  br i1 %is_left, label %run, label %done
run:
  %end = add i64 %start, %grain
  %stop = call i64 @llvm.smin.i64(i64 %end, i64 %count)
  %status = call i32 %lanes(ptr %captured, ptr %words, ptr %workspace, i64 %start, i64 %stop)
  %passed = icmp eq i32 %status, 0
  br i1 %passed, label %take, label %failed
failed:
  atomicrmw min ptr %failed_at, i64 %start seq_cst
  atomicrmw max ptr %next_at, i64 %count seq_cst
  br label %done
done:
  ret void
}

; Waking the pool takes about 0.1 ms. So lanes run here, in batches that double, until 0.3 ms have
; passed; or go to the pool at once, if this loop `took` that long last time.
define internal i32 @spread(ptr %lanes, ptr %took, ptr %captured, ptr %words, ptr %workspace, i64 %count) nounwind {
entry:
  %job = alloca [6 x i64]
  %began = call i64 @nanoseconds()
  %last = load atomic i64, ptr %took monotonic, align 8
  br label %decide
decide:
  %start = phi i64 [0, %entry], [%stop, %timed]
  %elapsed = phi i64 [%last, %entry], [%so_far, %timed]
  %left = sub i64 %count, %start
  %is_long = icmp sgt i64 %elapsed, 300000
  %is_several = icmp sgt i64 %left, 1
  %is_worth_it = and i1 %is_long, %is_several
  br i1 %is_worth_it, label %pool, label %here
here:
  %doubled = shl i64 %start, 1
  %end = add i64 %doubled, 1
  %stop = call i64 @llvm.smin.i64(i64 %end, i64 %count)
  %status = call i32 %lanes(ptr %captured, ptr %words, ptr %workspace, i64 %start, i64 %stop)
  %passed = icmp eq i32 %status, 0
  %is_left = icmp slt i64 %stop, %count
  %goes_on = and i1 %passed, %is_left
  br i1 %goes_on, label %timed, label %done
timed:
  %now = call i64 @nanoseconds()
  %so_far = sub i64 %now, %began
  br label %decide
pool:
  %captured_at = getelementptr i64, ptr %job, i64 1
  %next_at = getelementptr i64, ptr %job, i64 2
  %count_at = getelementptr i64, ptr %job, i64 3
  %grain_at = getelementptr i64, ptr %job, i64 4
  %failed_at = getelementptr i64, ptr %job, i64 5
  %fraction = lshr i64 %left, 8
  %grain = add i64 %fraction, 1
  store ptr %lanes, ptr %job
  store ptr %captured, ptr %captured_at
  store i64 %start, ptr %next_at
  store i64 %count, ptr %count_at
  store i64 %grain, ptr %grain_at
  store i64 %count, ptr %failed_at
  %share = load ptr, ptr @share
  call void %share(ptr %job, ptr %words, ptr %workspace)
  ; In case Python was interrupted before it began.
  call void @work(ptr %job, ptr %words, ptr %workspace)
  ; Every lane before this one has run. Going on from it here reports the first lane that fails.
  %failed = load i64, ptr %failed_at
  %again = call i32 %lanes(ptr %captured, ptr %words, ptr %workspace, i64 %failed, i64 %count)
  br label %done
done:
  %result = phi i32 [%status, %here], [%again, %pool]
  %ended = call i64 @nanoseconds()
  %total = sub i64 %ended, %began
  store atomic i64 %total, ptr %took monotonic, align 8
  ret i32 %result
}
