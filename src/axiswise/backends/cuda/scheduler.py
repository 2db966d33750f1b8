"""The simulator's native half: the GPU's intrinsics, and the loop that runs a warp's threads in turn.

Each of the masks `@ready`, `@asking`, `@resting` and `@waiting` has a bit for each lane. A word that a lane
has `@offered` reaches `@words` when the barrier opens.
"""

import re

from axiswise.backends.cpu import jit
from axiswise.backends.cuda.writer import GLOBAL, SHARED


def _join(mask: str) -> str:
    """Adds the running lane to a mask, and suspends."""
    return f"""
  %lane = load i32, ptr @lane
  %bit = shl i32 1, %lane
  %before = load i32, ptr @{mask}
  %after = or i32 %before, %bit
  store i32 %after, ptr @{mask}
  call void @suspend()"""


def _register(name: str, variable: str) -> str:
    return f"""
define internal i32 @nvvm.read.ptx.sreg.{name}() alwaysinline {{
  %value = load i32, ptr @{variable}
  ret i32 %value
}}"""


_VARIABLES = "lane", "thread", "block", "threads", "ready", "asking", "resting", "active", "waiting"

_INTRINSICS = f"""
{"".join(f"@{name} = internal global i32 0{chr(10)}" for name in _VARIABLES)}
@shared = internal global i64 0
@finished = internal global ptr null
declare ptr @calloc(i64, i64)
declare void @free(ptr)
@awaited = internal global [32 x i32] zeroinitializer, align 128
@words = internal global [32 x i64] zeroinitializer, align 256
@offered = internal global [32 x i64] zeroinitializer, align 256
@running = internal global [32 x ptr] zeroinitializer
{_register("tid.x", "thread")}{_register("ctaid.x", "block")}{_register("ntid.x", "threads")}
define internal {SHARED} @shared_memory() alwaysinline {{
  %address = load i64, ptr @shared
  %pointer = inttoptr i64 %address to {SHARED}
  ret {SHARED} %pointer
}}
define internal {GLOBAL} @wide_step({GLOBAL} %start, i32 %steps, i32 %stride) alwaysinline {{
  %wide_steps = sext i32 %steps to i64
  %wide_stride = sext i32 %stride to i64
  %bytes = mul i64 %wide_steps, %wide_stride
  %address = getelementptr i8, {GLOBAL} %start, i64 %bytes
  ret {GLOBAL} %address
}}
declare void @leave()
define internal void @suspend() alwaysinline {{
  %how = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %how, label %away [i8 0, label %resume]
away:
  call void @leave()
  unreachable
resume:
  ret void
}}
define internal void @nvvm.nanosleep(i32 %time) alwaysinline {{{_join("resting")}
  ret void
}}
define internal i32 @nvvm.activemask() alwaysinline {{{_join("asking")}
  %lanes = load i32, ptr @active
  ret i32 %lanes
}}
define internal void @nvvm.bar.warp.sync(i32 %lanes) alwaysinline {{
  call void @arrive(i32 %lanes)
  call void @suspend()
  ret void
}}
define internal void @arrive(i32 %lanes) noinline {{
  %lane = load i32, ptr @lane
  %own = getelementptr i32, ptr @awaited, i32 %lane
  store i32 %lanes, ptr %own
  %bit = shl i32 1, %lane
  %before = load i32, ptr @waiting
  %waiting = or i32 %before, %bit
  store i32 %waiting, ptr @waiting
  %present = and i32 %waiting, %lanes
  %is_last = icmp eq i32 %present, %lanes
  br i1 %is_last, label %compare, label %end
compare:
  %all = load <32 x i32>, ptr @awaited
  %first = insertelement <32 x i32> poison, i32 %lanes, i32 0
  %ours = shufflevector <32 x i32> %first, <32 x i32> poison, <32 x i32> zeroinitializer
  %flags = icmp eq <32 x i32> %all, %ours
  %alike = bitcast <32 x i1> %flags to i32
  %agreeing = and i32 %alike, %lanes
  %is_met = icmp eq i32 %agreeing, %lanes
  br i1 %is_met, label %release, label %end
release:
  %chosen = bitcast i32 %lanes to <32 x i1>
  %old = load <32 x i64>, ptr @words
  %new = load <32 x i64>, ptr @offered
  %merged = select <32 x i1> %chosen, <32 x i64> %new, <32 x i64> %old
  store <32 x i64> %merged, ptr @words
  %rest = xor i32 %waiting, %lanes
  store i32 %rest, ptr @waiting
  %ready = load i32, ptr @ready
  %more = or i32 %ready, %lanes
  store i32 %more, ptr @ready
  br label %end
end:
  ret void
}}
define internal ptr @run_next(ptr %coroutine) noinline {{
  %lane = load i32, ptr @lane
  %own = getelementptr ptr, ptr @running, i32 %lane
  %before = load ptr, ptr %own
  store ptr %coroutine, ptr %own
  %bit = shl i32 1, %lane
  %ready = load i32, ptr @ready
  %more = or i32 %ready, %bit
  store i32 %more, ptr @ready
  ret ptr %before
}}
define internal void @offer(i32 %lanes, i64 %word) alwaysinline {{
  %lane = load i32, ptr @lane
  %own = getelementptr i64, ptr @offered, i32 %lane
  store i64 %word, ptr %own
  call void @nvvm.bar.warp.sync(i32 %lanes)
  ret void
}}
define internal i32 @nvvm.shfl.sync.idx.i32(i32 %lanes, i32 %value, i32 %source, i32 %clamp) alwaysinline {{
  %word = zext i32 %value to i64
  call void @offer(i32 %lanes, i64 %word)
  %place = getelementptr i64, ptr @words, i32 %source
  %theirs = load i64, ptr %place
  %result = trunc i64 %theirs to i32
  ret i32 %result
}}
define internal i1 @words_agree() noinline {{
  %all = load <32 x i64>, ptr @words
  %first = shufflevector <32 x i64> %all, <32 x i64> poison, <32 x i32> zeroinitializer
  %flags = icmp eq <32 x i64> %all, %first
  %alike = bitcast <32 x i1> %flags to i32
  %result = icmp eq i32 %alike, -1
  ret i1 %result
}}
define internal {{i32, i1}} @nvvm.match.all.sync.i64p(i32 %lanes, i64 %word) alwaysinline {{
  call void @offer(i32 %lanes, i64 %word)
  %agree = call i1 @words_agree()
  %result = insertvalue {{i32, i1}} zeroinitializer, i1 %agree, 1
  ret {{i32, i1}} %result
}}
"""


def _coroutine(name: str, parameters: str) -> str:
    """`start.NAME` makes it the lane's running coroutine, suspended. At its end the one before runs on."""
    return f"""
define internal ptr @start.{name}({parameters}) presplitcoroutine noinline {{
entry:
  %.id = call token @llvm.coro.id(i32 16, ptr null, ptr null, ptr null)
  %.size = call i64 @llvm.coro.size.i64()
  %.frame = call ptr @calloc(i64 %.size, i64 1)
  %.handle = call ptr @llvm.coro.begin(token %.id, ptr %.frame)
  %.caller = call ptr @run_next(ptr %.handle)
  %.how = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %.how, label %leave [i8 0, label %run]
run:
  call void @body.{name}({parameters})
  %.own = call ptr @run_next(ptr %.caller)
  store ptr %.own, ptr @finished
  br label %leave
leave:
  call void @llvm.coro.end(ptr null, i1 false, token none)
  ret ptr %.handle
}}
define internal void @{name}({parameters}) alwaysinline {{
  %.handle = call ptr @start.{name}({parameters})
  call void @suspend()
  ret void
}}"""


# When no lane is ready, those that ask who is active all get one answer, wherever they ask from.
_WARP = """
define internal i1 @run_warp(ptr %parameters, i32 %first, i1 %is_falling) noinline {
entry:
  br label %start
start:
  %new = phi i32 [0, %entry], [%next, %start]
  store i32 %new, ptr @lane
  %stale = call ptr @run_next(ptr null)
  %handle = call ptr @start.kernel(ptr %parameters)
  %next = add i32 %new, 1
  %has_all = icmp eq i32 %next, 32
  br i1 %has_all, label %started, label %start
started:
  store i32 0, ptr @waiting
  br label %pick
pick:
  %ready = load i32, ptr @ready
  %is_idle = icmp eq i32 %ready, 0
  br i1 %is_idle, label %wake, label %resume
resume:
  %lowest = call i32 @llvm.cttz.i32(i32 %ready, i1 true)
  %above = call i32 @llvm.ctlz.i32(i32 %ready, i1 true)
  %highest = sub i32 31, %above
  %lane = select i1 %is_falling, i32 %highest, i32 %lowest
  %bit = shl i32 1, %lane
  %others = xor i32 %ready, %bit
  store i32 %others, ptr @ready
  store i32 %lane, ptr @lane
  %thread = add i32 %first, %lane
  store i32 %thread, ptr @thread
  %place = getelementptr ptr, ptr @running, i32 %lane
  %frame = load ptr, ptr %place
  %is_done = icmp eq ptr %frame, null
  br i1 %is_done, label %pick, label %run
run:
  store ptr null, ptr @finished
  call void @llvm.coro.resume(ptr %frame)
  %finished = load ptr, ptr @finished
  call void @free(ptr %finished)
  br label %pick
wake:
  %asking = load i32, ptr @asking
  %resting = load i32, ptr @resting
  %woken = or i32 %asking, %resting
  store i32 %asking, ptr @active
  store i32 %woken, ptr @ready
  store i32 0, ptr @asking
  store i32 0, ptr @resting
  %is_over = icmp eq i32 %woken, 0
  br i1 %is_over, label %end, label %pick
end:
  %waiting = load i32, ptr @waiting
  %is_stuck = icmp ne i32 %waiting, 0
  ret i1 %is_stuck
}
define i64 @launch(ptr %parameters, i64 %shared, i64 %blocks, i64 %threads) {
entry:
  store i64 %shared, ptr @shared
  %size = trunc i64 %threads to i32
  store i32 %size, ptr @threads
  %total = mul i64 %blocks, %threads
  br label %warp
warp:
  %thread = phi i64 [0, %entry], [%next, %warp]
  %wide_block = udiv i64 %thread, %threads
  %wide_first = urem i64 %thread, %threads
  %block = trunc i64 %wide_block to i32
  %first = trunc i64 %wide_first to i32
  store i32 %block, ptr @block
  %parity = and i64 %thread, 32
  %is_falling = icmp eq i64 %parity, 0
  %is_stuck = call i1 @run_warp(ptr %parameters, i32 %first, i1 %is_falling)
  %next = add i64 %thread, 32
  %is_last = icmp eq i64 %next, %total
  %stops = or i1 %is_stuck, %is_last
  br i1 %stops, label %end, label %warp
end:
  %result = zext i1 %is_stuck to i64
  ret i64 %result
}
"""


def on_host(kernel: str) -> str:
    """A module whose function `launch` runs the kernel. Each of the kernel's functions becomes a coroutine.

    A coroutine can suspend only in its own body, and only by way of its one end. So intrinsics are inlined.
    """
    text = re.sub(r"declare .*@(llvm\.nvvm\.|shared_memory|wide_step).*", "", kernel).replace(
        "@llvm.nvvm.", "@nvvm."
    )
    text = re.sub(r"byval\(.*?\) align 8 ", "", text)
    header = re.compile(r"define \w+ void @(\w+)\((.*)\) nounwind.*")
    coroutines = "".join(_coroutine(*found) for found in header.findall(text))
    text = header.sub(r"define internal void @body.\1(\2) alwaysinline {", text)
    text = jit.inlined(text + coroutines + _INTRINSICS + _WARP)
    return re.sub(r"call void @leave\(\).*\s+unreachable", "br label %leave", text)
