; Keeps a daemon thread out of BLAS while the process exits, since BLAS then takes its own threads
; and memory apart. Python would have stopped that thread too. Compiled with threads.ll.

@in_blas = global i64 0, align 128
@is_exiting = internal global i64 0

define void @enter_blas() nounwind {
entry:
  atomicrmw add ptr @in_blas, i64 1 seq_cst
  %flag = load atomic i64, ptr @is_exiting seq_cst, align 8
  %may_enter = icmp eq i64 %flag, 0
  br i1 %may_enter, label %done, label %back_out
back_out:
  call void @leave_blas()
  br label %sleep
sleep:
  call i32 @usleep(i32 999999)
  br label %sleep
done:
  ret void
}

define void @leave_blas() nounwind {
  atomicrmw sub ptr @in_blas, i64 1 seq_cst
  ret void
}

; For `Py_AtExit`, which calls it once Python has stopped.
define void @close_blas() nounwind {
entry:
  store atomic i64 1, ptr @is_exiting seq_cst, align 8
  br label %look
look:
  %count = load atomic i64, ptr @in_blas seq_cst, align 8
  %is_idle = icmp eq i64 %count, 0
  br i1 %is_idle, label %done, label %wait
wait:
  call i32 @usleep(i32 1000)
  br label %look
done:
  ret void
}
