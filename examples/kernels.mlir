// Two kernels that compile for AMD and NVIDIA alike:
//
//   kiln compile examples/kernels.mlir -t gfx942,gfx1100,sm_90 -o out/

module attributes {gpu.container_module} {
  gpu.module @kernels {
    // y = a * x + y
    gpu.func @saxpy(%a: f32, %x: memref<?xf32>, %y: memref<?xf32>) kernel
        attributes {known_block_size = array<i32: 256, 1, 1>} {
      %c0 = arith.constant 0 : index
      %i = gpu.global_id x
      %n = memref.dim %y, %c0 : memref<?xf32>
      %inside = arith.cmpi ult, %i, %n : index
      scf.if %inside {
        %xi = memref.load %x[%i] : memref<?xf32>
        %yi = memref.load %y[%i] : memref<?xf32>
        %sum = math.fma %a, %xi, %yi : f32
        memref.store %sum, %y[%i] : memref<?xf32>
      }
      gpu.return
    }

    // Transposes a tile through shared memory, which limits its occupancy.
    gpu.func @transpose(%in: memref<128x64xf32>, %out: memref<64x128xf32>)
        workgroup(%tile: memref<128x65xf32, #gpu.address_space<workgroup>>)
        kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %c64 = arith.constant 64 : index
      %t = gpu.thread_id x
      %half = arith.divui %t, %c64 : index
      %lane = arith.remui %t, %c64 : index
      scf.for %step = %c0 to %c64 step %c1 {
        %pair = arith.muli %step, %c2 : index
        %row = arith.addi %pair, %half : index
        %value = memref.load %in[%row, %lane] : memref<128x64xf32>
        memref.store %value, %tile[%row, %lane]
            : memref<128x65xf32, #gpu.address_space<workgroup>>
      }
      gpu.barrier
      scf.for %column = %c0 to %c64 step %c1 {
        %value = memref.load %tile[%t, %column]
            : memref<128x65xf32, #gpu.address_space<workgroup>>
        memref.store %value, %out[%column, %t] : memref<64x128xf32>
      }
      gpu.return
    }
  }
}
