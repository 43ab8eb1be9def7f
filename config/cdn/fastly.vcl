# For edges that have `edgelink_cdn fastly`. Add each part as a VCL snippet of the type that it names.

# Type: recv
if (req.method == "FASTLYPURGE") {
  # Otherwise anyone can purge a URL.
  set req.http.Fastly-Purge-Requires-Auth = "1";
}
if (fastly.ff.visits_this_service == 0 && req.restarts == 0) {
  # Otherwise the visitor can set them.
  set req.http.Fastly-Client-IP = client.ip;
  set req.http.Fastly-Country = client.geo.country_code;
  unset req.http.Edgelink-Refresh;
}
if (req.method == "HEAD") {
  # Fastly fetches with GET, which the edge would count as a click.
  set req.http.Edgelink-Refresh = "1";
}

# Type: miss
if (req.is_background_fetch) {
  # Its visitor got a hit, so the edge must not count a click too.
  set bereq.http.Edgelink-Refresh = "1";
}

# Type: fetch
if (beresp.status == 307 || beresp.status == 308) {
  # Fastly does not cache these two by itself.
  set beresp.cacheable = true;
}
if (beresp.status >= 500 && stale.exists) {
  return(deliver_stale);
}

# Type: error
# An edge that cannot be reached never gets as far as "fetch". Leave the control panel's "Serve stale"
# switch off: it grants every answer 12 hours, past any expiry.
if (obj.status >= 500 && obj.status < 600 && stale.exists) {
  return(deliver_stale);
}
