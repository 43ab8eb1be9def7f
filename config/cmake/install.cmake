# `cmake --install`, in two components that become the two packages. The "debian_" components have
# fixed places, so only the packages have them.

install(TARGETS ngx_http_edgelink_module DESTINATION lib/nginx/modules COMPONENT module)
install(DIRECTORY lua-free-conf DESTINATION share/edgelink COMPONENT module)
install(FILES LICENSE DESTINATION share/doc/libnginx-mod-http-edgelink RENAME copyright
        COMPONENT module)
install(FILES config/debian/module/mod-http-edgelink.conf DESTINATION share/nginx/modules-available
        COMPONENT debian_module EXCLUDE_FROM_ALL)

if(EDGELINK_MODULE_ONLY)
  return()
endif()

install(TARGETS edgelink DESTINATION bin COMPONENT program)
install(PROGRAMS config/systemd/edgelink-varnish-logs DESTINATION bin COMPONENT program)
install(FILES config/systemd/edgelink.service config/systemd/edgelink-varnish-logs.service
        DESTINATION lib/systemd/system COMPONENT program)
install(DIRECTORY config docs DESTINATION share/edgelink COMPONENT program
        REGEX "/config/(cmake|debian|migrations|systemd)$" EXCLUDE)
install(FILES LICENSE DESTINATION share/doc/edgelink RENAME copyright COMPONENT program)
install(FILES config/edgelink.toml DESTINATION /etc/edgelink COMPONENT debian_program
        EXCLUDE_FROM_ALL)

# The program writes its own manual page and completions.
set(reference "${PROJECT_BINARY_DIR}/reference")
file(MAKE_DIRECTORY "${reference}")
add_custom_command(OUTPUT "${reference}/edgelink.1.gz" "${reference}/edgelink" "${reference}/_edgelink"
                   COMMAND edgelink reference man > edgelink.1
                   COMMAND gzip -9nf edgelink.1
                   COMMAND edgelink reference bash > edgelink
                   COMMAND edgelink reference zsh > _edgelink
                   WORKING_DIRECTORY "${reference}" DEPENDS edgelink)
add_custom_target(reference_files ALL DEPENDS "${reference}/edgelink.1.gz")
install(FILES "${reference}/edgelink.1.gz" DESTINATION share/man/man1 COMPONENT program)
install(FILES "${reference}/edgelink" DESTINATION share/bash-completion/completions
        COMPONENT program)
install(FILES "${reference}/_edgelink" DESTINATION share/zsh/vendor-completions COMPONENT program)

include(config/cmake/packages.cmake)
