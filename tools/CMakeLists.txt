# The `edgelink` program, a library for each folder. Tests link them all, as edgelink_commands.

find_package(CLI11 CONFIG REQUIRED)
find_package(LibXml2 REQUIRED)
find_library(LIBCSV csv REQUIRED)

edgelink_add_layer(process)  # starts real servers, for `up` and for the test harness
edgelink_add_layer(wiring edgelink_console)
edgelink_add_layer(cli edgelink_wiring CLI11::CLI11)
edgelink_add_layer(doctor edgelink_cli)
edgelink_add_layer(import edgelink_cli)
target_link_libraries(edgelink_import PRIVATE "${LIBCSV}" LibXml2::LibXml2)  # HTML's entities
edgelink_add_layer(export edgelink_import)
edgelink_add_layer(reference edgelink_cli)
edgelink_add_layer(tune edgelink_cli edgelink_cache)
edgelink_add_layer(up edgelink_cli edgelink_process)
edgelink_add_layer(commands edgelink_doctor edgelink_export edgelink_reference edgelink_tune
                   edgelink_up)

add_executable(edgelink main.cpp)
target_link_libraries(edgelink PRIVATE edgelink_commands)
