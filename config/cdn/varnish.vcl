# Varnish in front of edges that have `edgelink_cdn varnish`. It needs the varnish-modules package.
#
# A request is looked up by its host and path. The answer there says what else it depends on: the
# query unless it has No-Vary-Search, and the headers that its Edgelink-Cache-Control names. Their
# values are the request's "variant". A request of another variant is looked up again, with that in
# its key. Vary would instead grow one list for each link, which every lookup has to walk.
vcl 4.1;

import directors;
import std;
import vsthrottle;
import xkey;

# A retry counts no click, so an edge that is down must get no first tries. NGINX itself refuses
# TRACE, whatever its locations are, so this works on any edge and shows in none of its metrics.
probe default {
    .request = "TRACE / HTTP/1.0";
    .expected_response = 405;
    .interval = 1s;
    .timeout = 3s;
    .window = 2;
    .threshold = 1;
    .initial = 2;
}

# Your edges. List each in vcl_init too.
backend edge1 { .host = "127.0.0.1:8080"; .connect_timeout = 1s; .first_byte_timeout = 3s; }
backend edge2 { .host = "127.0.0.1:8090"; .connect_timeout = 1s; .first_byte_timeout = 3s; }

# The machines that run `edgelink serve`.
acl purgers {
    "127.0.0.1";
    "::1";
}

sub vcl_init {
    new edges = directors.round_robin();
    edges.add_backend(edge1);
    edges.add_backend(edge2);
}

sub vcl_recv {
    if (req.method == "PURGE") {
        # Varnish has added the peer to X-Forwarded-For. A second address means that a proxy, such
        # as a TLS terminator on this machine, is speaking for someone else.
        if (client.ip !~ purgers || req.http.X-Forwarded-For ~ ",") {
            return (synth(403));
        }
        if (!req.http.Xkey-Purge) {
            return (synth(400));
        }
        set req.http.Edgelink-Purged = xkey.purge(req.http.Xkey-Purge);
        return (synth(200));
    }
    set req.backend_hint = edges.backend();
    # No answer depends on a cookie, and one would make Varnish bypass its cache.
    unset req.http.Cookie;
    # Varnish fetches with GET, which the edge would count as a click.
    unset req.http.Edgelink-Refresh;
    if (req.method == "HEAD") {
        set req.http.Edgelink-Refresh = "1";
    }
    if (req.restarts == 0) {
        unset req.http.Edgelink-Variant;
    }
    # For the click log.
    set req.http.Edgelink-Country = req.http.CF-IPCountry + req.http.CloudFront-Viewer-Country +
        req.http.CDN-RequestCountryCode;
}

sub vcl_hash {
    hash_data(regsub(req.url, "\?.*", ""));
    hash_data(req.http.Host);
    hash_data(req.http.Edgelink-Variant);
    return (lookup);
}

sub vcl_hit {
    # vcl_backend_response must spell a variant in the same way.
    set req.http.Edgelink-Variant = "v";
    if (obj.http.No-Vary-Search != "params") {
        set req.http.Edgelink-Variant += regsub(req.url, "^[^?]*", "");
    }
    if (obj.http.Edgelink-Cache-Control ~ "agent") {
        set req.http.Edgelink-Variant += " agent:" + req.http.User-Agent;
    }
    if (obj.http.Edgelink-Cache-Control ~ "language") {
        set req.http.Edgelink-Variant += " language:" + req.http.Accept-Language;
    }
    if (obj.http.Edgelink-Cache-Control ~ "country") {
        set req.http.Edgelink-Variant += " country:" + req.http.CF-IPCountry + "," +
            req.http.CloudFront-Viewer-Country + "," + req.http.CDN-RequestCountryCode + "," +
            req.http.Fastly-Country;
    }
    if (req.http.Edgelink-Variant == obj.http.Edgelink-Variant) {
        if (req.restarts == 0) {
            unset req.http.Edgelink-Variant;
        }
        return (deliver);
    }
    # After a restart, this means that the link was edited between the two lookups.
    if (req.restarts > 0 || req.http.Edgelink-Variant ~ "^.{2000}") {
        unset req.http.Edgelink-Variant;
        return (pass);
    }
    return (restart);
}

sub vcl_synth {
    if (req.method == "PURGE" && resp.status == 200) {
        set resp.http.Edgelink-Purged = req.http.Edgelink-Purged;
    }
}

sub vcl_backend_fetch {
    # A variant can be long, and the edge does not read it. vcl_backend_response only needs to know
    # whether there was one.
    if (bereq.http.Edgelink-Variant) {
        set bereq.http.Edgelink-Variant = "1";
    }
    # The visitor behind a background refresh got a hit, so the edge must not count a click too.
    # Nor may it count a retry: the edge whose reply was lost may have counted it already.
    if (bereq.is_bgfetch || bereq.retries > 0) {
        set bereq.http.Edgelink-Refresh = "1";
    }
}

sub vcl_backend_response {
    # An error must not displace the stale redirect.
    if (bereq.is_bgfetch && (beresp.status >= 500 || beresp.status == 429)) {
        return (abandon);
    }
    if (bereq.uncacheable) {
        return (deliver);
    }

    set beresp.http.Edgelink-Variant = "v";
    if (beresp.http.No-Vary-Search != "params") {
        set beresp.http.Edgelink-Variant += regsub(bereq.url, "^[^?]*", "");
    }
    if (beresp.http.Edgelink-Cache-Control ~ "agent") {
        set beresp.http.Edgelink-Variant += " agent:" + bereq.http.User-Agent;
    }
    if (beresp.http.Edgelink-Cache-Control ~ "language") {
        set beresp.http.Edgelink-Variant += " language:" + bereq.http.Accept-Language;
    }
    if (beresp.http.Edgelink-Cache-Control ~ "country") {
        set beresp.http.Edgelink-Variant += " country:" + bereq.http.CF-IPCountry + "," +
            bereq.http.CloudFront-Viewer-Country + "," + bereq.http.CDN-RequestCountryCode + "," +
            bereq.http.Fastly-Country;
    }

    # Where both headers give a lifetime, the first counts.
    set bereq.http.Edgelink-Lifetimes =
        beresp.http.Edgelink-Cache-Control + "," + beresp.http.Cache-Control;
    # Varnish caches neither a 308 nor a private answer by itself.
    if (beresp.status == 308 || beresp.http.Edgelink-Cache-Control) {
        set beresp.ttl = std.duration(
            regsub(bereq.http.Edgelink-Lifetimes, ".*?s-maxage=(\d+).*", "\1s"), 0s);
    }
    # The default grace would serve a link for 10 s past its expiry.
    set beresp.grace = std.duration(
        regsub(bereq.http.Edgelink-Lifetimes, ".*?stale-while-revalidate=(\d+).*", "\1s"), 0s);
    # Anyone can make up variants, and paths beneath a link. So they are kept apart, where they push
    # nothing out, and only while there is room and their link has had few. The first tag names it.
    if (bereq.http.Edgelink-Variant || beresp.http.Edgelink-Longer-Path) {
        if (storage.Transient.used_space > 64MB ||
            vsthrottle.is_denied(regsub(beresp.http.xkey, " .*", ""), 1000, 1m)) {
            return (pass(1s));
        }
        set beresp.storage = storage.Transient;
        if (beresp.ttl > 10m) {
            set beresp.ttl = 10m;
        }
        if (beresp.grace > 1m) {
            set beresp.grace = 1m;
        }
    }
    if (beresp.http.Edgelink-Cache-Control) {
        return (deliver);
    }
}

sub vcl_backend_error {
    if (bereq.retries < 3 && (bereq.method == "GET" || bereq.method == "HEAD")) {
        return (retry);
    }
    if (bereq.is_bgfetch) {
        return (abandon);
    }
    set beresp.http.Cache-Control = "no-store";
}

sub vcl_deliver {
    unset resp.http.xkey;
    unset resp.http.Edgelink-Cache-Control;
    unset resp.http.Edgelink-Variant;
    unset resp.http.Edgelink-Longer-Path;
}
