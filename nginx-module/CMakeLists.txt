# The parts that include no NGINX header, which tests and `edgelink tune` link too.
add_library(edgelink_cache STATIC)
edgelink_add_folders(edgelink_cache cache)
target_link_libraries(edgelink_cache PUBLIC edgelink_common Threads::Threads)

add_library(edgelink_edge STATIC)
edgelink_add_folders(edgelink_edge lookup clicks)
target_link_libraries(edgelink_edge PUBLIC edgelink_cache)
