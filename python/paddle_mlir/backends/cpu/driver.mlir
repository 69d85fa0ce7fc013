// Runs a table of launches on a team of threads.
//
// The caller's thread leads. It cuts each launch into parts and puts the same number of tickets on
// each thread's pile. A thread takes from its own pile first, so it tends to get the rows that are
// already in its cache, and then from the others, so a thread that is asleep or stalled delays nothing
// but a part that it has begun. The leader moves on when all parts are done.
//
// A launch is a row of 64-bit words: kernel, items, threads, parts per thread, row length, arguments.
// A jump is a row of five: 0, the address of a bool, how many words to move if it is set and if it is
// not, and a cost. Once the costs use up its fuel, the leader returns, so that Python sees signals.
//
// The team's state is in lines of 128 bytes, so that threads share no cache line needlessly:
//   0: whether a leader has the team, and whether the workers are dismissed;
//   1: the current launch and its threads; 2: parts done; 3 + t: t's pile.
//
// Every thread runs kernels in one floating-point mode, which flushes subnormals to zero. The
// functions that set the mode, and @relax, come from the file for the architecture.

func.func private @sched_yield() -> i32
func.func private @clock_gettime(i32, !llvm.ptr) -> i32

func.func private @line(%team: !llvm.ptr, %number: i64) -> !llvm.ptr {
  %line = llvm.getelementptr %team[%number] : (!llvm.ptr, i64) -> !llvm.ptr, !llvm.array<16 x i64>
  return %line : !llvm.ptr
}

func.func private @pile(%team: !llvm.ptr, %thread: i64) -> !llvm.ptr {
  %first = llvm.getelementptr %team[48] : (!llvm.ptr) -> !llvm.ptr, i64
  %pile = call @line(%first, %thread) : (!llvm.ptr, i64) -> !llvm.ptr
  return %pile : !llvm.ptr
}

func.func private @read(%address: !llvm.ptr) -> i64 {
  %word = llvm.load %address atomic acquire {alignment = 8} : !llvm.ptr -> i64
  return %word : i64
}

func.func private @publish(%word: i64, %address: !llvm.ptr) {
  llvm.store %word, %address atomic release {alignment = 8} : i64, !llvm.ptr
  return
}

func.func private @field(%row: !llvm.ptr, %number: i64) -> i64 {
  %address = llvm.getelementptr %row[%number] : (!llvm.ptr, i64) -> !llvm.ptr, i64
  %word = call @read(%address) : (!llvm.ptr) -> i64
  return %word : i64
}

// One turn of a wait. After the first few thousand, other processes get the core.
func.func private @wait(%turn: i64) {
  %patience = arith.constant 2000 : i64
  %is_early = arith.cmpi ult, %turn, %patience : i64
  scf.if %is_early {
    func.call @relax() : () -> ()
  } else {
    %status = func.call @sched_yield() : () -> i32
  }
  return
}

func.func private @run_part(%launch: !llvm.ptr, %part: i64, %parts: i64) {
  %c1 = arith.constant 1 : i64
  %kernel = llvm.load %launch : !llvm.ptr -> !llvm.ptr
  %items = call @field(%launch, %c1) : (!llvm.ptr, i64) -> i64
  %arguments = llvm.getelementptr %launch[5] : (!llvm.ptr) -> !llvm.ptr, i64
  %low = arith.muli %part, %items : i64
  %high = arith.addi %low, %items : i64
  %begin = arith.divui %low, %parts : i64
  %end = arith.divui %high, %parts : i64
  llvm.call %kernel(%arguments, %begin, %end) : !llvm.ptr, (!llvm.ptr, i64, i64) -> ()
  return
}

// Run parts from one thread's pile until it is empty, and return how many. The launch is read only
// while holding a ticket, because only then can the leader not have moved on.
func.func private @drain(%team: !llvm.ptr, %owner: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c3 = arith.constant 3 : i64
  %pile = call @pile(%team, %owner) : (!llvm.ptr, i64) -> !llvm.ptr
  %current = call @line(%team, %c1) : (!llvm.ptr, i64) -> !llvm.ptr
  %count:2 = scf.while (%ran = %c0) : (i64) -> (i64, i64) {
    // Looking first keeps an empty pile's cache line where it is.
    %seen = func.call @read(%pile) : (!llvm.ptr) -> i64
    %has_any = arith.cmpi sgt, %seen, %c0 : i64
    %ticket = scf.if %has_any -> i64 {
      %taken = llvm.atomicrmw sub %pile, %c1 acquire : !llvm.ptr, i64
      scf.yield %taken : i64
    } else {
      scf.yield %c0 : i64
    }
    %is_valid = arith.cmpi sgt, %ticket, %c0 : i64
    scf.condition(%is_valid) %ran, %ticket : i64, i64
  } do {
  ^bb0(%ran: i64, %ticket: i64):
    %launch = llvm.load %current : !llvm.ptr -> !llvm.ptr
    %threads = func.call @field(%current, %c1) : (!llvm.ptr, i64) -> i64
    %each = func.call @field(%launch, %c3) : (!llvm.ptr, i64) -> i64
    %parts = arith.muli %threads, %each : i64
    %next_owner = arith.addi %owner, %c1 : i64
    %pile_end = arith.muli %next_owner, %each : i64
    %part = arith.subi %pile_end, %ticket : i64
    func.call @run_part(%launch, %part, %parts) : (!llvm.ptr, i64, i64) -> ()
    %more = arith.addi %ran, %c1 : i64
    scf.yield %more : i64
  }
  return %count#0 : i64
}

// Drain this thread's pile, then the others.
func.func private @work(%team: !llvm.ptr, %me: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c2 = arith.constant 2 : i64
  %current = call @line(%team, %c1) : (!llvm.ptr, i64) -> !llvm.ptr
  %done = call @line(%team, %c2) : (!llvm.ptr, i64) -> !llvm.ptr
  %threads = call @field(%current, %c1) : (!llvm.ptr, i64) -> i64
  scf.for %step = %c0 to %threads step %c1 : i64 {
    %ahead = arith.addi %me, %step : i64
    %owner = arith.remui %ahead, %threads : i64
    %ran = func.call @drain(%team, %owner) : (!llvm.ptr, i64) -> i64
    %ran_any = arith.cmpi ne, %ran, %c0 : i64
    scf.if %ran_any {
      %before = llvm.atomicrmw add %done, %ran release : !llvm.ptr, i64
    }
  }
  return
}

func.func private @share(%team: !llvm.ptr, %launch: !llvm.ptr, %threads: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c2 = arith.constant 2 : i64
  %c3 = arith.constant 3 : i64
  %current = call @line(%team, %c1) : (!llvm.ptr, i64) -> !llvm.ptr
  %current_threads = llvm.getelementptr %current[1] : (!llvm.ptr) -> !llvm.ptr, i64
  %done = call @line(%team, %c2) : (!llvm.ptr, i64) -> !llvm.ptr
  %each = call @field(%launch, %c3) : (!llvm.ptr, i64) -> i64
  %parts = arith.muli %threads, %each : i64
  llvm.store %launch, %current : !llvm.ptr, !llvm.ptr
  call @publish(%threads, %current_threads) : (i64, !llvm.ptr) -> ()
  call @publish(%c0, %done) : (i64, !llvm.ptr) -> ()
  scf.for %thread = %c0 to %threads step %c1 : i64 {
    %pile = func.call @pile(%team, %thread) : (!llvm.ptr, i64) -> !llvm.ptr
    func.call @publish(%each, %pile) : (i64, !llvm.ptr) -> ()
  }
  call @work(%team, %c0) : (!llvm.ptr, i64) -> ()
  %turns = scf.while (%turn = %c0) : (i64) -> i64 {
    %finished = func.call @read(%done) : (!llvm.ptr) -> i64
    %is_pending = arith.cmpi ne, %finished, %parts : i64
    scf.condition(%is_pending) %turn : i64
  } do {
  ^bb0(%turn: i64):
    func.call @wait(%turn) : (i64) -> ()
    %next = arith.addi %turn, %c1 : i64
    scf.yield %next : i64
  }
  return
}

func.func private @launch(%team: !llvm.ptr, %size: i64, %launch: !llvm.ptr) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c2 = arith.constant 2 : i64
  %wanted = call @field(%launch, %c2) : (!llvm.ptr, i64) -> i64
  %threads = arith.minui %wanted, %size : i64
  %is_alone = arith.cmpi eq, %threads, %c1 : i64
  scf.if %is_alone {
    %items = func.call @field(%launch, %c1) : (!llvm.ptr, i64) -> i64
    %has_work = arith.cmpi sgt, %items, %c0 : i64
    scf.if %has_work {
      func.call @run_part(%launch, %c0, %c1) : (!llvm.ptr, i64, i64) -> ()
    }
  } else {
    func.call @share(%team, %launch, %threads) : (!llvm.ptr, !llvm.ptr, i64) -> ()
  }
  return
}

// How many words a jump moves.
func.func private @distance(%jump: !llvm.ptr) -> i64 {
  %c2 = arith.constant 2 : i64
  %c3 = arith.constant 3 : i64
  %false = arith.constant 0 : i8
  %second = llvm.getelementptr %jump[1] : (!llvm.ptr) -> !llvm.ptr, i64
  %address = llvm.load %second : !llvm.ptr -> !llvm.ptr
  %flag = llvm.load %address : !llvm.ptr -> i8
  %is_set = arith.cmpi ne, %flag, %false : i8
  %number = arith.select %is_set, %c2, %c3 : i64
  %distance = call @field(%jump, %number) : (!llvm.ptr, i64) -> i64
  return %distance : i64
}

// Run from this row on with a team of `most` threads, the caller included. Return the next row.
// If another leader has the team, the caller works alone. The team is claimed here and not in
// Python, where an exception from a signal handler could come between the claim and the release.
func.func @lead(%team: !llvm.ptr, %most: i64, %first: !llvm.ptr, %fuel: i64) -> !llvm.ptr {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c4 = arith.constant 4 : i64
  %claim = llvm.cmpxchg %team, %c0, %c1 acquire monotonic : !llvm.ptr, i64
  %has_team = llvm.extractvalue %claim[1] : !llvm.struct<(i64, i1)>
  %size = arith.select %has_team, %most, %c1 : i64
  %callers_mode = call @flush_subnormals() : () -> i64
  %end:2 = scf.while (%row = %first, %left = %fuel) : (!llvm.ptr, i64) -> (!llvm.ptr, i64) {
    %has_fuel = arith.cmpi sgt, %left, %c0 : i64
    scf.condition(%has_fuel) %row, %left : !llvm.ptr, i64
  } do {
  ^bb0(%row: !llvm.ptr, %left: i64):
    %kernel = func.call @field(%row, %c0) : (!llvm.ptr, i64) -> i64
    %fifth = func.call @field(%row, %c4) : (!llvm.ptr, i64) -> i64
    %is_jump = arith.cmpi eq, %kernel, %c0 : i64
    %words, %cost = scf.if %is_jump -> (i64, i64) {
      %distance = func.call @distance(%row) : (!llvm.ptr) -> i64
      scf.yield %distance, %fifth : i64, i64
    } else {
      func.call @launch(%team, %size, %row) : (!llvm.ptr, i64, !llvm.ptr) -> ()
      scf.yield %fifth, %c0 : i64, i64
    }
    %next = llvm.getelementptr %row[%words] : (!llvm.ptr, i64) -> !llvm.ptr, i64
    %less = arith.subi %left, %cost : i64
    scf.yield %next, %less : !llvm.ptr, i64
  }
  call @set_float_mode(%callers_mode) : (i64) -> ()
  scf.if %has_team {
    func.call @publish(%c0, %team) : (i64, !llvm.ptr) -> ()
  }
  return %end#0 : !llvm.ptr
}

// A kernel whose items are bytes. Its arguments are the source and the target.
func.func @copy(%arguments: !llvm.ptr, %begin: i64, %end: i64) {
  %second = llvm.getelementptr %arguments[1] : (!llvm.ptr) -> !llvm.ptr, i64
  %source = llvm.load %arguments : !llvm.ptr -> !llvm.ptr
  %target = llvm.load %second : !llvm.ptr -> !llvm.ptr
  %from = llvm.getelementptr %source[%begin] : (!llvm.ptr, i64) -> !llvm.ptr, i8
  %to = llvm.getelementptr %target[%begin] : (!llvm.ptr, i64) -> !llvm.ptr, i8
  %count = arith.subi %end, %begin : i64
  "llvm.intr.memmove"(%to, %from, %count) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  return
}

// A kernel for profiles. Its arguments are a clock, and two words that get its time.
func.func @stamp(%arguments: !llvm.ptr, %begin: i64, %end: i64) {
  %word = llvm.load %arguments : !llvm.ptr -> i64
  %clock = arith.trunci %word : i64 to i32
  %time = llvm.getelementptr %arguments[1] : (!llvm.ptr) -> !llvm.ptr, i64
  %status = call @clock_gettime(%clock, %time) : (i32, !llvm.ptr) -> i32
  return
}

// Make the workers leave @follow at once. When other processes want the cores, each turn of a wait
// gives away a whole time slice, and the workers would take seconds to leave by themselves.
func.func @dismiss(%team: !llvm.ptr) {
  %c1 = arith.constant 1 : i64
  %dismissed = llvm.getelementptr %team[1] : (!llvm.ptr) -> !llvm.ptr, i64
  call @publish(%c1, %dismissed) : (i64, !llvm.ptr) -> ()
  return
}

// Work as thread `me`. Return, to sleep, once no table has run for about a millisecond.
func.func @follow(%team: !llvm.ptr, %me: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %limit = arith.constant 4000 : i64
  %pile = call @pile(%team, %me) : (!llvm.ptr, i64) -> !llvm.ptr
  %callers_mode = call @flush_subnormals() : () -> i64
  %turns = scf.while (%turn = %c0) : (i64) -> i64 {
    %is_fresh = arith.cmpi ult, %turn, %limit : i64
    %state = func.call @read(%team) : (!llvm.ptr) -> i64
    %is_running = arith.cmpi ne, %state, %c0 : i64
    %expects_work = arith.ori %is_fresh, %is_running : i1
    %dismissed = func.call @field(%team, %c1) : (!llvm.ptr, i64) -> i64
    %is_wanted = arith.cmpi eq, %dismissed, %c0 : i64
    %stays = arith.andi %expects_work, %is_wanted : i1
    scf.condition(%stays) %turn : i64
  } do {
  ^bb0(%turn: i64):
    %tickets = func.call @read(%pile) : (!llvm.ptr) -> i64
    %has_work = arith.cmpi sgt, %tickets, %c0 : i64
    %next = scf.if %has_work -> i64 {
      func.call @work(%team, %me) : (!llvm.ptr, i64) -> ()
      scf.yield %c0 : i64
    } else {
      func.call @wait(%turn) : (i64) -> ()
      %later = arith.addi %turn, %c1 : i64
      scf.yield %later : i64
    }
    scf.yield %next : i64
  }
  call @set_float_mode(%callers_mode) : (i64) -> ()
  return
}
