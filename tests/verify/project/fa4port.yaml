version: 1
include_dirs: [lib]

x-job: &job
  operation: $operation
  input: {dtype: float64, shape: [100], fill: uniform, low: -5, high: 5}
  output: {dtype: float64, shape: [100], role: output}
  weights: [3, -2, 7]
  pair: {scale: 0.25, shift: -4}
  count: 100

cases:
  - name: struct_by_value
    call: jobs::by_value
    let: {operation: "Operation::kMultiply"}
    args: {job: *job}
  - name: struct_by_reference
    call: by_reference
    let: {operation: kAdd}
    args: {job: *job}
    returns: -100
  - name: small_values
    call: small_values
    args:
      values: {dtype: fp16, shape: [2, 16], role: inout}
      factor: 1.5
      pair: {scale: 1e2, shift: 5}
      count: 32
  - name: host_memory
    call: host_memory
    args:
      text: seven ch
      table: {dtype: int32, file: data/table.npy}
      order: {dtype: uint8, shape: [16], fill: permutation}
      out: {dtype: int32, shape: [16], role: output}
      sizes: [1, 16]
      length: {dtype: uint64, shape: [1], role: output, memory: host}
  - name: program
    program: program.cu
    argv: [two words, 2]
    inputs: [data/numbers.bin]
    files: [first.txt, {path: squares.bin, dtype: float32}]
    exit_code: 2
    ignore_lines: ["^clock "]
