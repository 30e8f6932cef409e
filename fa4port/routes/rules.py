"""The rule codes of routing: code -> (title, cause, remedy)."""

EXPLANATIONS = {
    "route-native": (
        "Attention entry point served by the native kernels",
        "The manifest declares this function as attention, and either it cannot be rewritten or "
        "the native route was asked for. Its body now calls generated MFMA kernels, which round "
        "differently from the CUDA code.",
        "Run `fa4port verify`: it is the only check that the manifest's roles mean what the CUDA "
        "code does.",
    ),
    "route-ck": (
        "Attention entry point served by Composable Kernel",
        "The CK route was asked for. The function's body now calls Composable Kernel's FMHA, and "
        "the native kernels for calls that it does not serve.",
        "Run `fa4port verify`. Outside fa4port, compile with -std=c++20 and ck_tile on the "
        "include path.",
    ),
    "route-rewrite": (
        "Attention entry point rewritten",
        "The function is ported line by line, like any other CUDA code.",
        "Nothing is needed. `--route native` gives a kernel made for the target, and "
        "`fa4port profile` compares the two.",
    ),
    "route-unused": (
        "Code left out with a replaced body",
        "Only the old body of a routed attention entry point used this code. In the entry "
        "point's own file all such code goes; elsewhere only what cannot be ported, and headers "
        "that nothing needs any more.",
        "Nothing is needed, unless code outside the project calls a function that is named here. "
        "Declare that function under `attention:` too.",
    ),
    "route-unavailable": (
        "The route cannot serve this entry point",
        "The native and CK routes need the MFMA instructions of gfx90a, gfx942 or gfx950, and a "
        "function that the manifest's `attention:` section declares.",
        "Choose one of those targets, or port the reported constructs by hand.",
    ),
}
