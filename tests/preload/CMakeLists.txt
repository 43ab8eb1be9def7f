# Loaded into the stock NGINX by LD_PRELOAD, so that the shipped module needs no hook for tests.
add_library(fatal_unlock MODULE fatal_unlock.c)
target_link_libraries(fatal_unlock PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(system_edge_cache fatal_unlock)
