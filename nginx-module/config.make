edgelink_objs=$(cd "$NGX_OBJS" && pwd)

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
	install -D -m 644 -t "\$(DESTDIR)$NGX_MODULES_PATH" "$edgelink_objs/ngx_http_edgelink_module.so"

END
