; Lets Ctrl-C, or any signal that Python handles, reach a long loop or a host call.
; Compiled with threads.ll.
;
; Loops compare `tick` with what they last saw of it, and call `poll` if it differs. A thread adds 2
; to it ten times a second, and once nobody polls, makes it odd and ends. No loop has seen an odd one.

declare i64 @pthread_self()
declare i32 @pthread_detach(i64)
declare i32 @pthread_key_create(ptr, ptr)
declare ptr @pthread_getspecific(i32)
declare i32 @pthread_setspecific(i32, ptr)
declare i32 @PyGILState_Ensure()
declare void @PyGILState_Release(i32)
declare i32 @PyErr_CheckSignals()
declare void @PyErr_Fetch(ptr, ptr, ptr)
declare void @PyErr_Restore(ptr, ptr, ptr)
declare i32 @Py_AddPendingCall(ptr, ptr)
declare i32 @Py_MakePendingCalls()
declare ptr @PyObject_CallFunction(ptr, ptr, ...)
declare i32 @PyObject_IsTrue(ptr)
declare void @Py_DecRef(ptr)

@tick = global i64 1, align 128
@was_polled = internal global i64 0, align 128
@main_thread = internal global i64 0
@watched_key = internal global i32 0
; What a signal's handler has raised, until Python runs again.
@raised_type = internal global ptr null
@raised_value = internal global ptr null
@raised_traceback = internal global ptr null

; At the start, and in the child of a fork.
define void @reset_interrupts(i64 %main_thread) nounwind {
  store i64 1, ptr @tick
  store i64 %main_thread, ptr @main_thread
  call i32 @pthread_key_create(ptr @watched_key, ptr null)
  ret void
}

; This thread's loops stop once the word is not 0. Null watches nothing.
define void @watch(ptr %word) nounwind {
  %key = load i32, ptr @watched_key
  call i32 @pthread_setspecific(i32 %key, ptr %word)
  ret void
}

define internal ptr @ticker(ptr %unused) nounwind {
entry:
  %self = call i64 @pthread_self()
  call i32 @pthread_detach(i64 %self)
  br label %sleep
sleep:
  call i32 @usleep(i32 100000)
  %polls = atomicrmw xchg ptr @was_polled, i64 0 seq_cst
  %is_idle = icmp eq i64 %polls, 0
  %step = select i1 %is_idle, i64 1, i64 2
  atomicrmw add ptr @tick, i64 %step seq_cst
  br i1 %is_idle, label %done, label %sleep
done:
  ret ptr null
}

define internal i32 @raise_again(ptr %unused) nounwind {
  %type = atomicrmw xchg ptr @raised_type, ptr null seq_cst
  %value = load ptr, ptr @raised_value
  %traceback = load ptr, ptr @raised_traceback
  call void @PyErr_Restore(ptr %type, ptr %value, ptr %traceback)
  ret i32 -1
}

define internal void @keep_raised() nounwind {
  call void @PyErr_Fetch(ptr @raised_type, ptr @raised_value, ptr @raised_traceback)
  call i32 @Py_AddPendingCall(ptr @raise_again, ptr null)
  ret void
}

@two_words = internal constant [3 x i8] c"LL\00"

; Returns 1 if `server(number, message)` gives True. It catches all exceptions but that of a handler
; that runs as it starts, which a ctypes callback would drop.
define i32 @call_python(ptr %server, i64 %number, ptr %message) nounwind {
entry:
  %state = call i32 @PyGILState_Ensure()
  %result = call ptr (ptr, ptr, ...) @PyObject_CallFunction(ptr %server, ptr @two_words, i64 %number, ptr %message)
  %has_raised = icmp eq ptr %result, null
  br i1 %has_raised, label %keep, label %read
keep:
  call void @keep_raised()
  br label %release
read:
  %truth = call i32 @PyObject_IsTrue(ptr %result)
  call void @Py_DecRef(ptr %result)
  br label %release
release:
  %outcome = phi i32 [0, %keep], [%truth, %read]
  call void @PyGILState_Release(i32 %state)
  ret i32 %outcome
}

; The same, ahead of an exception that is waiting for Python to run.
define i32 @call_python_first(ptr %server, i64 %number, ptr %message) nounwind {
entry:
  %state = call i32 @PyGILState_Ensure()
  %waiting = call i32 @Py_MakePendingCalls()
  %has_raised = icmp ne i32 %waiting, 0
  br i1 %has_raised, label %hold, label %call
hold:
  call void @PyErr_Fetch(ptr @raised_type, ptr @raised_value, ptr @raised_traceback)
  br label %call
call:
  %outcome = call i32 @call_python(ptr %server, i64 %number, ptr %message)
  %is_served = icmp eq i32 %outcome, 1
  %must_raise = and i1 %has_raised, %is_served
  br i1 %must_raise, label %raise, label %release
raise:
  call i32 @Py_AddPendingCall(ptr @raise_again, ptr null)
  br label %release
release:
  call void @PyGILState_Release(i32 %state)
  ret i32 %outcome
}

; Runs Python's signal handlers, as only the main thread can. Returns whether one has raised.
define internal i1 @handle_signals() nounwind {
entry:
  %earlier = load ptr, ptr @raised_type
  %is_first = icmp eq ptr %earlier, null
  br i1 %is_first, label %handle, label %done
handle:
  %state = call i32 @PyGILState_Ensure()
  %outcome = call i32 @PyErr_CheckSignals()
  %has_raised = icmp ne i32 %outcome, 0
  br i1 %has_raised, label %keep, label %release
keep:
  call void @keep_raised()
  br label %release
release:
  call void @PyGILState_Release(i32 %state)
  br label %done
done:
  %result = phi i1 [true, %entry], [%has_raised, %release]
  ret i1 %result
}

; Returns the tick as it is now, or -1 if the loop must stop.
define i64 @poll_interrupts() nounwind {
entry:
  %thread = alloca i64
  store atomic i64 1, ptr @was_polled seq_cst, align 8
  %tick = load atomic i64, ptr @tick seq_cst, align 8
  %is_idle = trunc i64 %tick to i1
  %next = add i64 %tick, 1
  %now = and i64 %next, -2
  br i1 %is_idle, label %claim, label %look
claim:
  %answer = cmpxchg ptr @tick, i64 %tick, i64 %now seq_cst seq_cst
  %is_ours = extractvalue {i64, i1} %answer, 1
  br i1 %is_ours, label %start, label %look
start:
  call i32 @pthread_create(ptr %thread, ptr null, ptr @ticker, ptr null)
  br label %look
look:
  %key = load i32, ptr @watched_key
  %word = call ptr @pthread_getspecific(i32 %key)
  %is_watching = icmp ne ptr %word, null
  br i1 %is_watching, label %read, label %identify
read:
  %value = load atomic i64, ptr %word seq_cst, align 8
  %is_told = icmp ne i64 %value, 0
  br i1 %is_told, label %stop, label %identify
identify:
  %self = call i64 @pthread_self()
  %main_thread = load i64, ptr @main_thread
  %is_main = icmp eq i64 %self, %main_thread
  br i1 %is_main, label %signals, label %go
signals:
  %has_raised = call i1 @handle_signals()
  br i1 %has_raised, label %stop, label %go
stop:
  ret i64 -1
go:
  ret i64 %now
}
