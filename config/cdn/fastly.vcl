# For edges that have `edgelink_cdn fastly`. Add each part as a VCL snippet of the type that it names.
#
# A request is looked up by its host and path. The answer there says what else it depends on: the
# query unless it has No-Vary-Search, and the headers that its Edgelink-Cache-Control names. Their
# values are the request's "variant". A request of another variant is looked up again, with that in
# its key. Vary would instead put them all under one key, where Fastly limits their number.

# With Fastly's Edge Rate Limiting product, also remove each "#RATE " below. The rate counter is
# refused on an account that lacks the product.

# Type: init
#RATE ratecounter edgelink_variants {}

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
if (req.restarts == 0) {
  unset req.http.Edgelink-Variant;
} else {
  # A restart would otherwise look only in this server's own cache.
  set req.http.Fastly-Force-Shield = "1";
}
if (req.method == "HEAD") {
  # Fastly fetches with GET, which the edge would count as a click.
  set req.http.Edgelink-Refresh = "1";
}
if (req.http.Edgelink-Variant == "none") {
  return(pass);
}

# Type: hash
set req.hash += req.url.path;
set req.hash += req.http.Host;
if (req.http.Edgelink-Variant) {
  set req.hash += req.http.Edgelink-Variant;
}
set req.hash += req.vcl.generation;
return(hash);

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
# The "deliver" part must spell a variant in the same way.
declare local var.variant STRING;
set var.variant = "v";
if (beresp.http.No-Vary-Search != "params") {
  set var.variant = var.variant + "?" + req.url.qs;
}
if (beresp.http.Edgelink-Cache-Control ~ "agent") {
  set var.variant = var.variant + " agent:" + req.http.User-Agent;
}
if (beresp.http.Edgelink-Cache-Control ~ "language") {
  set var.variant = var.variant + " language:" + req.http.Accept-Language;
}
if (beresp.http.Edgelink-Cache-Control ~ "country") {
  set var.variant = var.variant + " country:" + req.http.Fastly-Country
    + "," + req.http.CF-IPCountry + "," + req.http.CloudFront-Viewer-Country + "," + req.http.CDN-RequestCountryCode;
}
set beresp.http.Edgelink-Variant = digest.hash_sha256(var.variant);
if (beresp.http.Edgelink-Cache-Control ~ "s-maxage=(\d+), stale-while-revalidate=(\d+), stale-if-error=(\d+)") {
  # The answer is private to every other cache.
  set beresp.cacheable = true;
  set beresp.ttl = std.atoi(re.group.1);
  set beresp.stale_while_revalidate = std.atoi(re.group.2);
  set beresp.stale_if_error = std.atoi(re.group.3);
  if (beresp.http.Age) {
    # A shield has used up this much.
    set beresp.ttl -= std.atoi(beresp.http.Age);
  }
}
# Anyone can make up variants, and paths beneath a link. So they are kept briefly, and with a rate
# counter only while their link has had few in the last minute. The first tag names the link.
if (req.http.Edgelink-Variant || beresp.http.Edgelink-Longer-Path) {
  if (beresp.ttl > 10m) {
    set beresp.ttl = 10m;
  }
  if (beresp.stale_while_revalidate > 1m) {
    set beresp.stale_while_revalidate = 1m;
  }
  #RATE declare local var.count INTEGER;
  #RATE set var.count = ratelimit.ratecounter_increment(edgelink_variants, regsub(beresp.http.Surrogate-Key, " .*", ""), 1);
  #RATE if (var.count > 1000) {
  #RATE   set beresp.cacheable = false;
  #RATE }
}
if (beresp.http.Edgelink-Cache-Control) {
  return(deliver);
}

# Type: deliver
declare local var.variant STRING;
if (resp.http.Edgelink-Variant) {
  set var.variant = "v";
  if (resp.http.No-Vary-Search != "params") {
    set var.variant = var.variant + "?" + req.url.qs;
  }
  if (resp.http.Edgelink-Cache-Control ~ "agent") {
    set var.variant = var.variant + " agent:" + req.http.User-Agent;
  }
  if (resp.http.Edgelink-Cache-Control ~ "language") {
    set var.variant = var.variant + " language:" + req.http.Accept-Language;
  }
  if (resp.http.Edgelink-Cache-Control ~ "country") {
    set var.variant = var.variant + " country:" + req.http.Fastly-Country
      + "," + req.http.CF-IPCountry + "," + req.http.CloudFront-Viewer-Country + "," + req.http.CDN-RequestCountryCode;
  }
  set var.variant = digest.hash_sha256(var.variant);
  if (var.variant != resp.http.Edgelink-Variant && req.http.Edgelink-Variant != "none") {
    # A second mismatch means that the link was edited between the two lookups.
    set req.http.Edgelink-Variant = if(req.http.Edgelink-Variant, "none", var.variant);
    restart;
  }
}
unset resp.http.Edgelink-Variant;
if (fastly.ff.visits_this_service == 0) {
  unset resp.http.Edgelink-Cache-Control;
  unset resp.http.Edgelink-Longer-Path;
}

# Type: error
# An edge that cannot be reached never gets as far as "fetch". Leave the control panel's "Serve stale"
# switch off: it grants every answer 12 hours, past any expiry.
if (obj.status >= 500 && obj.status < 600 && stale.exists) {
  return(deliver_stale);
}
