# The console's two libraries come from Debian's libjs-chart.js and node-qrcode-generator.
find_file(EDGELINK_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED)
find_file(EDGELINK_QRCODE_JS qrcode.js PATHS /usr/share/nodejs/qrcode-generator REQUIRED)
edgelink_embed(create-service/console/chart.min.js "${EDGELINK_CHART_JS}")
edgelink_embed(create-service/console/qrcode.js "${EDGELINK_QRCODE_JS}")
