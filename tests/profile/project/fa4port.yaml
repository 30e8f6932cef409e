version: 1

thresholds: {coalescing: 0.95, spills: 0, peak_memory: 0.8, gpu_use: 0.7, baseline_speed: 0.9}

x-tensors: &tensors
  in: {dtype: float32, shape: [$inputs]}
  out: &out {dtype: float32, shape: [$outputs], role: output}

cases:
  - name: dense
    profile: true
    call: run_gather
    args: &gather {<<: *tensors, count: $outputs, stride: $stride}
    let: {inputs: 4096, outputs: 4096, stride: 1}
  - {name: strided, call: run_gather, args: *gather, let: {inputs: 32768, outputs: 4096, stride: 8}}
  - {name: overrun, call: run_gather, args: *gather, let: {inputs: 4096, outputs: 4096, stride: 8}}
  - name: padded
    profile: true
    call: run_transpose
    args: {<<: *tensors, padded: true}
    let: &tile {inputs: 1024, outputs: 1024}
  - {name: conflicted, call: run_transpose, args: {<<: *tensors, padded: false}, let: *tile}
  - {name: crowded, call: run_crowded, args: *tensors, let: {inputs: 10240, outputs: 10240}}
  - name: uneven_once
    call: run_uneven
    args: {out: *out, blocks: 1, launches: 1}
    let: {outputs: 64}
  - name: uneven_thrice
    call: run_uneven
    args: {out: *out, blocks: 100, launches: 3}
    let: {outputs: 6400}
