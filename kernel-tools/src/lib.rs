//! Finds and runs the GPU vendors' tools. It needs neither LLVM nor a GPU.
