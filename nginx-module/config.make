# Sourced by NGINX's configure, after `config`: adds the module's rules to its Makefile.

edgelink_objs=$(cd "$NGX_OBJS" && pwd)
case $NGX_MODULES_PATH in
    /*) edgelink_modules=$NGX_MODULES_PATH ;;
    *) edgelink_modules=$NGX_PREFIX/$NGX_MODULES_PATH ;;
esac

cat <<END >>"$NGX_MAKEFILE"

.PHONY: edgelink_module install_edgelink_module

modules: edgelink_module
install: install_edgelink_module

edgelink_module:
	cmake -S "$ngx_addon_dir/.." -B "$edgelink_objs/edgelink" -DEDGELINK_MODULE_ONLY=ON \\
		-DNGINX_SOURCE_DIR="$PWD" -DNGINX_BUILD_DIR="$edgelink_objs"
	+cmake --build "$edgelink_objs/edgelink" --target ngx_http_edgelink_module
	cp "$edgelink_objs/edgelink/ngx_http_edgelink_module.so" "$edgelink_objs"

install_edgelink_module: edgelink_module
	install -D -m 644 -t "\$(DESTDIR)$edgelink_modules" "$edgelink_objs/ngx_http_edgelink_module.so"

END
