// A small model for IREE: two dense layers with a GELU between them, then a softmax.
#rows = affine_map<(row, column) -> (row, column)>
#column = affine_map<(row, column) -> (column)>

func.func @classify(%x: tensor<64x256xf16>, %w1: tensor<256x128xf16>, %b1: tensor<128xf32>,
                    %w2: tensor<128x32xf16>) -> tensor<64x32xf32> {
  %zero = arith.constant 0.0 : f32
  %half = arith.constant 0.5 : f32
  %one = arith.constant 1.0 : f32
  %root = arith.constant 0.70710678 : f32

  %wide = tensor.empty() : tensor<64x128xf32>
  %start1 = linalg.fill ins(%zero : f32) outs(%wide : tensor<64x128xf32>) -> tensor<64x128xf32>
  %dense1 = linalg.matmul ins(%x, %w1 : tensor<64x256xf16>, tensor<256x128xf16>)
                          outs(%start1 : tensor<64x128xf32>) -> tensor<64x128xf32>
  %narrow = tensor.empty() : tensor<64x128xf16>
  %hidden = linalg.generic {indexing_maps = [#rows, #column, #rows],
                            iterator_types = ["parallel", "parallel"]}
      ins(%dense1, %b1 : tensor<64x128xf32>, tensor<128xf32>) outs(%narrow : tensor<64x128xf16>) {
    ^element(%sum: f32, %bias: f32, %unused: f16):
      %value = arith.addf %sum, %bias : f32
      %scaled = arith.mulf %value, %root : f32
      %erf = math.erf %scaled : f32
      %twice = arith.addf %erf, %one : f32
      %share = arith.mulf %twice, %half : f32
      %gelu = arith.mulf %share, %value : f32
      %rounded = arith.truncf %gelu : f32 to f16
      linalg.yield %rounded : f16
  } -> tensor<64x128xf16>

  %scores = tensor.empty() : tensor<64x32xf32>
  %start2 = linalg.fill ins(%zero : f32) outs(%scores : tensor<64x32xf32>) -> tensor<64x32xf32>
  %dense2 = linalg.matmul ins(%hidden, %w2 : tensor<64x128xf16>, tensor<128x32xf16>)
                          outs(%start2 : tensor<64x32xf32>) -> tensor<64x32xf32>
  %chances = linalg.softmax dimension(1) ins(%dense2 : tensor<64x32xf32>)
                            outs(%scores : tensor<64x32xf32>) -> tensor<64x32xf32>
  return %chances : tensor<64x32xf32>
}
