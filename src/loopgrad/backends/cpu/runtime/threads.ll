; The one pool of threads. threads.py compiles it once, and programs call `spread`.
;
; A loop's body is a function `status (captured, words, workspace, start, stop)` of a range of trips.
; The trips are dealt into one share for each thread, so that from one loop to the next a thread
; meets the data that its cache holds. A thread that is done with its share takes from the others'.
; The caller never waits for a helper to arrive, only for one that has begun a range.
; Times are in nanoseconds.

declare i32 @clock_gettime(i32, ptr)
declare i32 @sched_getaffinity(i32, i64, ptr)
declare i32 @sched_setaffinity(i32, i64, ptr)
declare i32 @sched_getcpu()
declare i32 @sched_yield()
declare i32 @usleep(i32)
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @sem_init(ptr, i32, i32)
declare i32 @sem_post(ptr)
declare i32 @sem_wait(ptr)
declare ptr @calloc(i64, i64)
declare void @free(ptr)
declare ptr @memcpy(ptr, ptr, i64)
declare i64 @llvm.smin.i64(i64, i64)
declare i64 @llvm.smax.i64(i64, i64)
declare i1024 @llvm.ctpop.i1024(i1024)
declare i64 @llvm.fptosi.sat.i64.f64(double)

; The body, what it captured, the caller's words, how many words and slots the program has, the
; number of shares, and how many trips to take at once.
%Job = type {ptr, ptr, ptr, i64, i64, i64, i64}
; The next trip and the end, on cache lines of their own.
%Share = type {i64, i64, [14 x i64]}

; LOOPGRAD_NUM_THREADS, or 0.
@setting = global i64 0
; How many cores' worth of time the process's control group may use.
@quota = global i64 64
; Whether a caller holds the pool. That caller alone works on what follows, down to the shares.
@is_held = internal global i64 0, align 128
@started = global i64 0
@threads = internal global i64 0
@credit = internal global i64 0
@resting_until = internal global i64 0
; The cores that the last caller may use, and the one that it was on.
@allowed = internal global [16 x i64] zeroinitializer, align 128
@callers_core = internal global i32 0
@job = internal global %Job zeroinitializer, align 128
@shares = internal global [64 x %Share] zeroinitializer, align 128
; From the low bits up: 16 that count the helpers in the job, one that is set while more may
; enter, and the job's number.
@door = internal global i64 0, align 128
@sleepers = internal global i64 0, align 128
@bell = internal global [8 x i64] zeroinitializer
; The start of the lowest range that has failed, its status, and a lock on both.
@failed = internal global i64 0, align 128
@status = internal global i32 0
@is_reporting = internal global i64 0
; Whether the caller has been interrupted, so that the helpers should stop.
@is_abandoned = internal global i64 0

; At the start, and in the child of a fork, which has none of the helpers.
define void @reset() nounwind {
  store i64 0, ptr @is_held
  store i64 0, ptr @started
  store i64 0, ptr @threads
  store i64 0, ptr @door
  store i64 0, ptr @sleepers
  store i64 0, ptr @is_reporting
  store i64 0, ptr @is_abandoned
  call i32 @sem_init(ptr @bell, i32 0, i32 0)
  ret void
}

define void @configure(i64 %setting) nounwind {
  store atomic i64 %setting, ptr @setting monotonic, align 8
  store atomic i64 0, ptr @resting_until monotonic, align 8
  store atomic i64 0, ptr @threads monotonic, align 8
  ret void
}

define internal i64 @now() nounwind {
  %time = alloca {i64, i64}
  call i32 @clock_gettime(i32 1, ptr %time)
  %both = load {i64, i64}, ptr %time
  %seconds = extractvalue {i64, i64} %both, 0
  %rest = extractvalue {i64, i64} %both, 1
  %whole = mul i64 %seconds, 1000000000
  %total = add i64 %whole, %rest
  ret i64 %total
}

; Runs ranges until none is left, and returns how many trips they had.
define internal i64 @work(i64 %own, ptr %workspace) nounwind {
entry:
  %job = load %Job, ptr @job
  %body = extractvalue %Job %job, 0
  %captured = extractvalue %Job %job, 1
  %word_count = extractvalue %Job %job, 3
  %shares = extractvalue %Job %job, 5
  %grain = extractvalue %Job %job, 6
  %words = alloca i64, i64 %word_count
  %last = add i64 %own, %shares
  br label %take
take:
  %turn = phi i64 [%own, %entry], [%turn, %run], [%next_turn, %move_on]
  %trips = phi i64 [0, %entry], [%more_trips, %run], [%kept_trips, %move_on]
  %share = urem i64 %turn, %shares
  %next_at = getelementptr %Share, ptr @shares, i64 %share, i32 0
  %end_at = getelementptr %Share, ptr @shares, i64 %share, i32 1
  %start = atomicrmw add ptr %next_at, i64 %grain seq_cst
  %end = load i64, ptr %end_at
  %failed = load atomic i64, ptr @failed monotonic, align 8
  %limit = call i64 @llvm.smin.i64(i64 %end, i64 %failed)
  %is_left = icmp slt i64 %start, %limit
  br i1 %is_left, label %run, label %move_on
run:
  %left = sub i64 %end, %start
  %length = call i64 @llvm.smin.i64(i64 %left, i64 %grain)
  %stop = add i64 %start, %length
  %more_trips = add i64 %trips, %length
  %status = call i32 %body(ptr %captured, ptr %words, ptr %workspace, i64 %start, i64 %stop)
  %passed = icmp eq i32 %status, 0
  br i1 %passed, label %take, label %lock
lock:
  %was_locked = atomicrmw xchg ptr @is_reporting, i64 1 seq_cst
  %is_ours = icmp eq i64 %was_locked, 0
  br i1 %is_ours, label %compare, label %lock
compare:
  %lowest = atomicrmw min ptr @failed, i64 %start seq_cst
  %is_first = icmp slt i64 %start, %lowest
  br i1 %is_first, label %report, label %unlock
report:
  %callers_words = extractvalue %Job %job, 2
  %bytes = shl i64 %word_count, 3
  call ptr @memcpy(ptr %callers_words, ptr %words, i64 %bytes)
  store i32 %status, ptr @status
  br label %unlock
unlock:
  store atomic i64 0, ptr @is_reporting seq_cst, align 8
  br label %move_on
move_on:
  %kept_trips = phi i64 [%trips, %take], [%more_trips, %unlock]
  %next_turn = add i64 %turn, 1
  %is_done = icmp eq i64 %next_turn, %last
  br i1 %is_done, label %done, label %take
done:
  ret i64 %kept_trips
}

; Frees a helper's workspace, which may be null. runtime.ll gives its layout.
define internal void @discard(ptr %workspace, i64 %slots) nounwind {
entry:
  br label %test
test:
  %slot = phi i64 [%slots, %entry], [%below, %release]
  %is_left = icmp sgt i64 %slot, 0
  br i1 %is_left, label %release, label %done
release:
  %block_at = getelementptr [3 x i64], ptr %workspace, i64 %slot
  %block = load ptr, ptr %block_at
  call void @free(ptr %block)
  %below = sub i64 %slot, 1
  br label %test
done:
  call void @free(ptr %workspace)
  ret void
}

; A system often wakes a thread on its waker's core, even while others are idle, and leaves it there.
; So a helper bars that core to itself while it sleeps.
define internal void @sleep_apart() nounwind {
  %mask = alloca [16 x i64]
  call ptr @memcpy(ptr %mask, ptr @allowed, i64 128)
  %core = load atomic i32, ptr @callers_core monotonic, align 4
  %place = and i32 %core, 1023
  %word = lshr i32 %place, 6
  %word_at = getelementptr i64, ptr %mask, i32 %word
  %low_bits = and i32 %place, 63
  %shift = zext i32 %low_bits to i64
  %bit = shl i64 1, %shift
  %others = xor i64 %bit, -1
  atomicrmw and ptr %word_at, i64 %others monotonic
  call i32 @sched_setaffinity(i32 0, i64 128, ptr %mask)
  atomicrmw add ptr @sleepers, i64 1 seq_cst
  call i32 @sem_wait(ptr @bell)
  call i32 @sched_setaffinity(i32 0, i64 128, ptr @allowed)
  ret void
}

; A helper's life. After a job it watches the door for 0.2 ms, yielding its core to any thread that
; wants it, and then sleeps. Its workspace serves every program, and is kept if it is under 64 MB.
define internal ptr @help(ptr %argument) nounwind {
entry:
  %own = ptrtoint ptr %argument to i64
  %workspace_at = alloca ptr
  %slots_at = alloca i64
  %seen_at = alloca i64
  store ptr null, ptr %workspace_at
  store i64 -1, ptr %slots_at
  store i64 0, ptr %seen_at
  call void @watch(ptr @is_abandoned)
  br label %wake
wake:
  %woke = call i64 @now()
  br label %watch
watch:
  %door = load atomic i64, ptr @door seq_cst, align 8
  %number = lshr i64 %door, 16
  %is_open = trunc i64 %number to i1
  %seen = load i64, ptr %seen_at
  %is_new = icmp ne i64 %number, %seen
  %threads = load atomic i64, ptr @threads monotonic, align 8
  %is_wanted = icmp slt i64 %own, %threads
  %is_fresh = and i1 %is_open, %is_new
  %may_enter = and i1 %is_fresh, %is_wanted
  %workspace = load ptr, ptr %workspace_at
  %slots = load i64, ptr %slots_at
  br i1 %may_enter, label %knock, label %wait
knock:
  %with_us = add i64 %door, 1
  %answer = cmpxchg ptr @door, i64 %door, i64 %with_us seq_cst seq_cst
  %is_inside = extractvalue {i64, i1} %answer, 1
  br i1 %is_inside, label %enter, label %watch
enter:
  store i64 %number, ptr %seen_at
  %needed = load i64, ptr getelementptr (%Job, ptr @job, i64 0, i32 4)
  %fits = icmp sle i64 %needed, %slots
  br i1 %fits, label %assist, label %enlarge
enlarge:
  %rows = add i64 %needed, 1
  %larger = call ptr @calloc(i64 %rows, i64 24)
  %is_refused = icmp eq ptr %larger, null
  br i1 %is_refused, label %leave, label %replace
replace:
  call void @discard(ptr %workspace, i64 %slots)
  store ptr %larger, ptr %workspace_at
  store i64 %needed, ptr %slots_at
  br label %assist
assist:
  %ready = load ptr, ptr %workspace_at
  call i64 @work(i64 %own, ptr %ready)
  br label %leave
leave:
  atomicrmw sub ptr @door, i64 1 seq_cst
  br label %wake
wait:
  %time = call i64 @now()
  %waited = sub i64 %time, %woke
  %is_eager = icmp slt i64 %waited, 20000
  br i1 %is_eager, label %watch, label %yield
yield:
  call i32 @sched_yield()
  %is_patient = icmp slt i64 %waited, 200000
  br i1 %is_patient, label %watch, label %tidy
tidy:
  %has_none = icmp eq ptr %workspace, null
  br i1 %has_none, label %sleep, label %weigh
weigh:
  %bytes = load i64, ptr %workspace
  %is_small = icmp ult i64 %bytes, 67108864
  br i1 %is_small, label %sleep, label %empty
empty:
  call void @discard(ptr %workspace, i64 %slots)
  store ptr null, ptr %workspace_at
  store i64 -1, ptr %slots_at
  br label %sleep
sleep:
  call void @sleep_apart()
  br label %wake
}

; How many threads to use, having started those that were missing. The affinity is asked for only
; when helpers must be woken anyway.
define internal i64 @muster() nounwind {
entry:
  %thread = alloca i64
  %setting = load atomic i64, ptr @setting monotonic, align 8
  %is_set = icmp ne i64 %setting, 0
  %before = load i64, ptr @threads
  %sleepers = load atomic i64, ptr @sleepers monotonic, align 8
  %are_awake = icmp eq i64 %sleepers, 0
  %are_several = icmp sgt i64 %before, 1
  %is_known = and i1 %are_awake, %are_several
  br i1 %is_known, label %counted, label %ask
ask:
  %core = call i32 @sched_getcpu()
  store atomic i32 %core, ptr @callers_core monotonic, align 4
  call i32 @sched_getaffinity(i32 0, i64 128, ptr @allowed)
  %allowed = load i1024, ptr @allowed
  %population = call i1024 @llvm.ctpop.i1024(i1024 %allowed)
  %allowed_cores = trunc i1024 %population to i64
  %quota = load i64, ptr @quota
  %cores = call i64 @llvm.smin.i64(i64 %allowed_cores, i64 %quota)
  br label %counted
counted:
  %usable = phi i64 [%before, %entry], [%cores, %ask]
  %asked = select i1 %is_set, i64 %setting, i64 %usable
  %wanted = call i64 @llvm.smin.i64(i64 %asked, i64 64)
  br label %test
test:
  %started = load i64, ptr @started
  %present = add i64 %started, 1
  %is_short = icmp slt i64 %present, %wanted
  br i1 %is_short, label %start, label %done
start:
  %argument = inttoptr i64 %present to ptr
  %error = call i32 @pthread_create(ptr %thread, ptr null, ptr @help, ptr %argument)
  %has_started = icmp eq i32 %error, 0
  br i1 %has_started, label %count, label %done
count:
  store i64 %present, ptr @started
  br label %test
done:
  %threads = call i64 @llvm.smin.i64(i64 %wanted, i64 %present)
  store atomic i64 %threads, ptr @threads monotonic, align 8
  ret i64 %threads
}

; Deals out the trips, and lets the helpers in.
define internal void @open(i64 %start, i64 %count, i64 %threads) nounwind {
entry:
  %left = sub i64 %count, %start
  %almost = sub i64 %left, 1
  %fewer = udiv i64 %almost, %threads
  %each = add i64 %fewer, 1
  store i64 %count, ptr @failed
  store i32 0, ptr @status
  br label %deal
deal:
  %share = phi i64 [0, %entry], [%next_share, %deal]
  %first = phi i64 [%start, %entry], [%end, %deal]
  %rest = sub i64 %count, %first
  %length = call i64 @llvm.smin.i64(i64 %rest, i64 %each)
  %end = add i64 %first, %length
  %next_at = getelementptr %Share, ptr @shares, i64 %share, i32 0
  %end_at = getelementptr %Share, ptr @shares, i64 %share, i32 1
  store i64 %first, ptr %next_at
  store i64 %end, ptr %end_at
  %next_share = add i64 %share, 1
  %is_dealt = icmp eq i64 %next_share, %threads
  br i1 %is_dealt, label %unlock, label %deal
unlock:
  atomicrmw add ptr @door, i64 65536 seq_cst
  %sleepers = atomicrmw xchg ptr @sleepers, i64 0 seq_cst
  br label %test
test:
  %asleep = phi i64 [%sleepers, %unlock], [%still_asleep, %ring]
  %is_any = icmp sgt i64 %asleep, 0
  br i1 %is_any, label %ring, label %done
ring:
  call i32 @sem_post(ptr @bell)
  %still_asleep = sub i64 %asleep, 1
  br label %test
done:
  ret void
}

; Waits for the helpers to leave. One that has lost its core may have ours after 0.1 ms. After
; 50 ms, it looks for interrupts on their behalf.
define internal i64 @close(i64 %since) nounwind {
entry:
  %seen_at = alloca i64
  %first_tick = load atomic i64, ptr @tick monotonic, align 8
  %even_tick = and i64 %first_tick, -2
  store i64 %even_tick, ptr %seen_at
  atomicrmw add ptr @door, i64 65536 seq_cst
  br label %watch
watch:
  %door = load atomic i64, ptr @door seq_cst, align 8
  %time = call i64 @now()
  %inside = trunc i64 %door to i16
  %is_empty = icmp eq i16 %inside, 0
  br i1 %is_empty, label %done, label %wait
wait:
  %waited = sub i64 %time, %since
  %is_eager = icmp slt i64 %waited, 100000
  br i1 %is_eager, label %watch, label %doze
doze:
  call i32 @usleep(i32 20)
  %tick = load atomic i64, ptr @tick monotonic, align 8
  %seen = load i64, ptr %seen_at
  %has_moved = icmp ne i64 %tick, %seen
  %is_long = icmp sgt i64 %waited, 50000000
  %is_due = and i1 %has_moved, %is_long
  br i1 %is_due, label %poll, label %watch
poll:
  %polled = call i64 @poll_interrupts()
  store i64 %polled, ptr %seen_at
  %must_stop = lshr i64 %polled, 63
  atomicrmw or ptr @is_abandoned, i64 %must_stop seq_cst
  br label %watch
done:
  store atomic i64 0, ptr @is_abandoned monotonic, align 8
  ret i64 %time
}

; Keeps the account of the time that helpers have saved. Where other work holds their cores they
; lose time instead, and then the pool rests for twenty times the loss, or 0.1 s at most.
define internal void @settle(i64 %gain, i64 %time) nounwind {
  %credit = load i64, ptr @credit
  %sum = add i64 %credit, %gain
  %capped = call i64 @llvm.smin.i64(i64 %sum, i64 2000000)
  %is_overdrawn = icmp slt i64 %capped, -200000
  %kept = select i1 %is_overdrawn, i64 0, i64 %capped
  store i64 %kept, ptr @credit
  %penalty = mul i64 %capped, -20
  %rest = call i64 @llvm.smin.i64(i64 %penalty, i64 100000000)
  %later = add i64 %time, %rest
  %until = select i1 %is_overdrawn, i64 %later, i64 0
  store atomic i64 %until, ptr @resting_until monotonic, align 8
  ret void
}

; `took` holds about how long one thread needs for the loop, and is set to what is found. Trips run
; here, in batches that double, until the loop has proved to take `least` and the pool is free.
define i32 @spread(ptr %body, ptr %took, ptr %captured, ptr %words, ptr %workspace, i64 %count, i64 %least, i64 %word_count, i64 %slots) nounwind {
entry:
  %began = call i64 @now()
  %expected = load atomic i64, ptr %took monotonic, align 8
  %setting = load atomic i64, ptr @setting monotonic, align 8
  %is_alone = icmp eq i64 %setting, 1
  %quarter = ashr i64 %count, 2
  %is_known = icmp sgt i64 %expected, 0
  %cautious = select i1 %is_known, i64 %quarter, i64 0
  %batch = select i1 %is_alone, i64 %count, i64 %cautious
  br label %decide
decide:
  %start = phi i64 [0, %entry], [%stop, %timed]
  %time = phi i64 [%began, %entry], [%later, %timed]
  %spent = sub i64 %time, %began
  %length = call i64 @llvm.smax.i64(i64 %spent, i64 %expected)
  %left = sub i64 %count, %start
  %resting_until = load atomic i64, ptr @resting_until monotonic, align 8
  %is_long = icmp sge i64 %length, %least
  %is_several = icmp sgt i64 %left, 1
  %is_rested = icmp sge i64 %time, %resting_until
  %has_company = xor i1 %is_alone, true
  %is_worth_it = and i1 %is_long, %is_several
  %is_possible = and i1 %is_rested, %has_company
  %is_wanted = and i1 %is_worth_it, %is_possible
  br i1 %is_wanted, label %claim, label %here
claim:
  %was_held = atomicrmw xchg ptr @is_held, i64 1 seq_cst
  %is_ours = icmp eq i64 %was_held, 0
  br i1 %is_ours, label %gather, label %here
gather:
  %threads = call i64 @muster()
  %has_helpers = icmp sgt i64 %threads, 1
  br i1 %has_helpers, label %pool, label %give_up
give_up:
  call void @settle(i64 -4000000, i64 %time)
  store atomic i64 0, ptr @is_held release, align 8
  br label %here
here:
  %most = call i64 @llvm.smax.i64(i64 %start, i64 %batch)
  %is_last = icmp sge i64 %most, %left
  %wanted = add i64 %most, 1
  %taken = select i1 %is_last, i64 %left, i64 %wanted
  %stop = add i64 %start, %taken
  %status = call i32 %body(ptr %captured, ptr %words, ptr %workspace, i64 %start, i64 %stop)
  %later = call i64 @now()
  %so_far = sub i64 %later, %began
  %passed = icmp eq i32 %status, 0
  %is_left = icmp slt i64 %stop, %count
  %goes_on = and i1 %passed, %is_left
  br i1 %goes_on, label %timed, label %done
timed:
  br label %decide
pool:
  ; A range is about 4 microseconds of work, and there are 2 to 128 of them for each thread.
  %by_time = udiv i64 %expected, 4000
  %fewest = shl i64 %threads, 1
  %finest = shl i64 %threads, 7
  %is_forecast = icmp sge i64 %expected, %spent
  %guess = select i1 %is_forecast, i64 %by_time, i64 %finest
  %enough = call i64 @llvm.smax.i64(i64 %guess, i64 %fewest)
  %ranges = call i64 @llvm.smin.i64(i64 %enough, i64 %finest)
  %almost = sub i64 %left, 1
  %fraction = udiv i64 %almost, %ranges
  %grain = add i64 %fraction, 1
  %job0 = insertvalue %Job poison, ptr %body, 0
  %job1 = insertvalue %Job %job0, ptr %captured, 1
  %job2 = insertvalue %Job %job1, ptr %words, 2
  %job3 = insertvalue %Job %job2, i64 %word_count, 3
  %job4 = insertvalue %Job %job3, i64 %slots, 4
  %job5 = insertvalue %Job %job4, i64 %threads, 5
  %job = insertvalue %Job %job5, i64 %grain, 6
  store %Job %job, ptr @job
  call void @open(i64 %start, i64 %count, i64 %threads)
  %opened = call i64 @now()
  %own_trips = call i64 @work(i64 0, ptr %workspace)
  %finished = call i64 @now()
  %closed = call i64 @close(i64 %finished)
  %outcome = load i32, ptr @status
  ; At our own pace, all the trips would have taken `alone`.
  %own_time = sub i64 %finished, %opened
  %some_trips = call i64 @llvm.smax.i64(i64 %own_trips, i64 1)
  %own_time_f = sitofp i64 %own_time to double
  %trips_f = sitofp i64 %some_trips to double
  %left_f = sitofp i64 %left to double
  %pace = fdiv double %own_time_f, %trips_f
  %alone_f = fmul double %pace, %left_f
  %at_pace = call i64 @llvm.fptosi.sat.i64.f64(double %alone_f)
  %at_best = mul i64 %own_time, %threads
  %alone = call i64 @llvm.smin.i64(i64 %at_pace, i64 %at_best)
  %together = sub i64 %closed, %time
  %apparent_gain = sub i64 %alone, %together
  ; If this thread lost its own core for a while, its pace says little.
  %gain = call i64 @llvm.smin.i64(i64 %apparent_gain, i64 %length)
  call void @settle(i64 %gain, i64 %closed)
  store atomic i64 0, ptr @is_held release, align 8
  %in_all = add i64 %spent, %alone
  br label %done
done:
  %result = phi i32 [%status, %here], [%outcome, %pool]
  %total = phi i64 [%so_far, %here], [%in_all, %pool]
  store atomic i64 %total, ptr %took monotonic, align 8
  ret i32 %result
}
