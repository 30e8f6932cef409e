version: 1

cases:
  - name: wide_rows
    call: softmax
    args:
      x: {dtype: float32, shape: [16, 256]}
      y: {dtype: float32, shape: [16, 256], role: output}
      rows: 16
      columns: 256
    profile: true

  - name: ragged
    call: softmax
    args:
      x: {dtype: float32, shape: [7, 45], scale: 10}
      y: {dtype: float32, shape: [7, 45], role: output}
      rows: 7
      columns: 45

thresholds:
  coalescing: 0.95
  spills: 0
