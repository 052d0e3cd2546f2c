// *out = 6 * x, for either vendor.
module attributes {gpu.container_module} {
  gpu.module @answer {
    llvm.func @answer(%out: !llvm.ptr<1>, %x: i32) attributes {gpu.kernel} {
      %six = llvm.mlir.constant(6 : i32) : i32
      %product = llvm.mul %x, %six : i32
      llvm.store %product, %out : i32, !llvm.ptr<1>
      llvm.return
    }
  }
}
