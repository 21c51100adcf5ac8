; Linux grants more memory than it has, and kills the process that then uses it. So runtime.ll asks
; here before it takes much. Compiled with threads.ll.

declare ptr @fopen(ptr, ptr)
declare i32 @fscanf(ptr, ptr, ...)
declare i32 @fclose(ptr)

; The most that the process's control group may hold, in bytes.
@memory_limit = global i64 9223372036854775807

@reading = internal constant [2 x i8] c"r\00"
@meminfo = internal constant [14 x i8] c"/proc/meminfo\00"
@available_form = internal constant [42 x i8] c"%*s %*s kB %*s %*s kB MemAvailable: %lld \00"
@statm = internal constant [17 x i8] c"/proc/self/statm\00"
@resident_form = internal constant [9 x i8] c"%*s %lld\00"
@mapped_form = internal constant [13 x i8] c"%*s %*s %lld\00"

define internal i64 @number_in(ptr %path, ptr %form, i64 %default) nounwind {
entry:
  %number = alloca i64
  store i64 %default, ptr %number
  %file = call ptr @fopen(ptr %path, ptr @reading)
  %is_missing = icmp eq ptr %file, null
  br i1 %is_missing, label %done, label %read
read:
  call i32 (ptr, ptr, ...) @fscanf(ptr %file, ptr %form, ptr %number)
  call i32 @fclose(ptr %file)
  br label %done
done:
  %found = load i64, ptr %number
  ret i64 %found
}

declare i32 @getpagesize()

define i64 @free_memory() nounwind {
  %kilobytes = call i64 @number_in(ptr @meminfo, ptr @available_form, i64 1125899906842624)
  %available = shl i64 %kilobytes, 10
  %all_pages = call i64 @number_in(ptr @statm, ptr @resident_form, i64 0)
  ; The pages of a file are given back when memory runs short.
  %mapped_pages = call i64 @number_in(ptr @statm, ptr @mapped_form, i64 0)
  %pages = sub i64 %all_pages, %mapped_pages
  %page = call i32 @getpagesize()
  %page_bytes = zext i32 %page to i64
  %resident = mul i64 %pages, %page_bytes
  %limit = load i64, ptr @memory_limit
  %below_limit = sub i64 %limit, %resident
  %free = call i64 @llvm.smin.i64(i64 %available, i64 %below_limit)
  ret i64 %free
}
