// A program for mlir-runner: the host fills a buffer, and a kernel squares it.
func.func private @printMemrefF32(memref<*xf32>)

func.func @main() {
  %one = arith.constant 1 : index
  %count = arith.constant 4 : index
  %three = arith.constant 3.0 : f32
  %buffer = memref.alloc() : memref<4xf32>
  linalg.fill ins(%three : f32) outs(%buffer : memref<4xf32>)
  %any = memref.cast %buffer : memref<4xf32> to memref<*xf32>
  gpu.host_register %any : memref<*xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
             threads(%x, %y, %z) in (%sx = %count, %sy = %one, %sz = %one) {
    %value = memref.load %buffer[%x] : memref<4xf32>
    %square = arith.mulf %value, %value : f32
    memref.store %square, %buffer[%x] : memref<4xf32>
    gpu.terminator
  }
  call @printMemrefF32(%any) : (memref<*xf32>) -> ()
  return
}
