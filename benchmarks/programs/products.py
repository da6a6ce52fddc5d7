"""Print the FLOP/s of a large matrix product on the CPU, into memory that is reused. Usage: products.py fp32|bf16"""

import sys
import time

import torch

dtype = {"fp32": torch.float32, "bf16": torch.bfloat16}[sys.argv[1]]
left, right, result = (torch.randn(shape, dtype=dtype) for shape in ((2000, 512), (512, 2048), (2000, 2048)))
count, started = 0, time.perf_counter()
while time.perf_counter() - started < 3:
    torch.mm(left, right, out=result)
    count += 1
print(count * 2 * left.numel() * right.shape[1] / (time.perf_counter() - started))
