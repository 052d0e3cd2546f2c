// What a small kernel tends to hold when a DSL hands it over in the LLVM
// dialect. The build compiles it to learn which functions a worker runs.

module attributes {gpu.container_module} {
  gpu.module @typical [#rocdl.target<chip = "gfx942", O = 3>, #nvvm.target<chip = "sm_90", O = 3>] {
    llvm.mlir.global internal @partial() {addr_space = 3 : i32, alignment = 16 : i64} : !llvm.array<64 x f32> {
      %undefined = llvm.mlir.undef : !llvm.array<64 x f32>
      llvm.return %undefined : !llvm.array<64 x f32>
    }
    llvm.func @activation(f32) -> f32

    llvm.func @norm(%out: !llvm.ptr<1> {llvm.noundef}, %in: !llvm.ptr<1> {llvm.noalias}, %scale: f32, %n: i32)
        attributes {gpu.kernel, convergent, no_unwind, passthrough = ["mustprogress", ["no-trapping-math", "true"]]} {
      %zero = llvm.mlir.constant(0 : i32) : i32
      %one = llvm.mlir.constant(1 : i32) : i32
      %six = llvm.mlir.constant(6 : i32) : i32
      %width = llvm.mlir.constant(64 : i32) : i32
      %none = llvm.mlir.constant(0.0 : f32) : f32
      %shared = llvm.mlir.addressof @partial : !llvm.ptr<3>
      %flat = llvm.addrspacecast %shared : !llvm.ptr<3> to !llvm.ptr
      %lane = llvm.call_intrinsic "llvm.ctpop"(%n) : (i32) -> i32
      %row = llvm.shl %lane, %six : i32
      llvm.br ^test(%lane, %none : i32, f32)
    ^test(%i: i32, %sum: f32):
      %more = llvm.icmp "slt" %i, %n : i32
      llvm.cond_br %more, ^add, ^share
    ^add:
      %offset = llvm.add %row, %i overflow<nsw> : i32
      %wide = llvm.sext %offset : i32 to i64
      %source = llvm.getelementptr inbounds %in[%wide] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, f32
      %x = llvm.load %source {alignment = 4 : i64} : !llvm.ptr<1> -> f32
      %y = llvm.call @activation(%x) : (f32) -> f32
      %grown = llvm.intr.fmuladd(%y, %y, %sum) : (f32, f32, f32) -> f32
      %next = llvm.add %i, %width : i32
      llvm.br ^test(%next, %grown : i32, f32)
    ^share:
      %index = llvm.zext %lane : i32 to i64
      %own = llvm.getelementptr inbounds %flat[0, %index] : (!llvm.ptr, i64) -> !llvm.ptr, !llvm.array<64 x f32>
      llvm.store %sum, %own : f32, !llvm.ptr
      llvm.br ^halve(%width : i32)
    ^halve(%span: i32):
      llvm.fence seq_cst
      %half = llvm.ashr %span, %one : i32
      %other = llvm.getelementptr %own[%half] : (!llvm.ptr, i32) -> !llvm.ptr, f32
      %left = llvm.load %own : !llvm.ptr -> f32
      %right = llvm.load %other : !llvm.ptr -> f32
      %both = llvm.fadd %left, %right : f32
      llvm.store %both, %own : f32, !llvm.ptr
      %again = llvm.icmp "ne" %half, %zero : i32
      llvm.cond_br %again, ^halve(%half : i32), ^finish
    ^finish:
      %count = llvm.sitofp %n : i32 to f32
      %mean = llvm.fdiv %both, %count : f32
      %scaled = llvm.fmul %mean, %scale : f32
      %place = llvm.mul %lane, %n : i32
      %result = llvm.getelementptr inbounds %out[%place] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, f32
      llvm.store %scaled, %result {alignment = 4 : i64} : f32, !llvm.ptr<1>
      llvm.return
    }
  }

  gpu.module @library {
    llvm.func @activation(%x: f32) -> f32 {
      %one = llvm.mlir.constant(1.0 : f32) : f32
      %size = llvm.intr.fabs(%x) : (f32) -> f32
      %small = llvm.fcmp "olt" %size, %one : f32
      llvm.cond_br %small, ^series, ^tail
    ^series:
      %cubed = llvm.intr.fma(%x, %size, %x) : (f32, f32, f32) -> f32
      llvm.return %cubed : f32
    ^tail:
      %root = llvm.intr.sqrt(%size) : (f32) -> f32
      %less = llvm.fsub %root, %one : f32
      %capped = llvm.intr.maxnum(%less, %one) : (f32, f32) -> f32
      %signed = llvm.intr.copysign(%capped, %x) : (f32, f32) -> f32
      %below = llvm.fcmp "ogt" %x, %root : f32
      %chosen = llvm.select %below, %signed, %x : i1, f32
      llvm.return %chosen : f32
    }
  }
}
