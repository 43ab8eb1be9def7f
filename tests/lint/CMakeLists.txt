# scripts/lint builds this, and has clang-tidy load it.
add_library(tidy_plugin MODULE EXCLUDE_FROM_ALL tidy_plugin.cpp)
target_include_directories(tidy_plugin SYSTEM PRIVATE /usr/lib/llvm-19/include)
target_compile_options(tidy_plugin PRIVATE -O0)
