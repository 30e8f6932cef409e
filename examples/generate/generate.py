"""Generate text with a Llama-style model whose attention runs on the ported kernels."""

import argparse
import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from fa4port import attention
from fa4port.attention.huggingface import PagedCache, register


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompts", nargs="*", default=["Explain what a GPU does, and how."])
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--tokens", type=int, default=20)
    parser.add_argument("--backend", default="native", choices=["auto", "native", "ck", "triton"])
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    place = "cuda" if torch.version.hip and torch.cuda.is_available() else "cpu"
    tokenizer = AutoTokenizer.from_pretrained(arguments.model, padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(arguments.model, dtype=torch.float16).to(place)
    chats = [[{"role": "user", "content": prompt}] for prompt in arguments.prompts]
    inputs = tokenizer.apply_chat_template(
        chats, add_generation_prompt=True, padding=True, return_tensors="pt"
    ).to(place)

    def generate(implementation: str, cache: PagedCache | None) -> torch.Tensor:
        model.set_attn_implementation(implementation)
        tokens = model.generate(
            **inputs, max_new_tokens=arguments.tokens, do_sample=False, cache=cache
        )
        return tokens[:, inputs["input_ids"].shape[1] :]

    expected = generate("sdpa", None)
    ported = generate(register(backend=arguments.backend), PagedCache())

    for text in tokenizer.batch_decode(ported, skip_special_tokens=True):
        print(text)
    device = attention.current_device()
    print(f"\n{attention.launch_count()} attention launches on {device.label}")
    for kernel, count in device.emulated_kernels().items():
        print(f"{count:6} of {kernel.partition('<')[0].removeprefix('void ')}")
    is_equal = torch.equal(ported, expected)
    verdict = "equal" if is_equal else "differ from"
    print(f"{ported.numel()} greedy tokens {verdict} those from PyTorch's own attention")
    return 0 if is_equal else 1


if __name__ == "__main__":
    sys.exit(main())
