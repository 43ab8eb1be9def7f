// A short link with its QR code, and the ways to take them away.

/* global qrcode */

import {byId, copyOf, copyOnClick, copyText, saveFile, typed} from "./dom.js";
import {moment, shortName} from "./format.js";

const QUIET_ZONE = 4;
const PIXELS_PER_MODULE = 16;

/**
 * Draws the link's QR code, and returns it as SVG too. It is black on white in every theme, which
 * is what scanners expect.
 * @param {HTMLCanvasElement} canvas @param {Link} link @param {Domain[]} domains
 */
function drawQrCode(canvas, link, domains) {
  // QR codes pack capitals more densely, which gives larger modules in the same space. That is safe
  // where the code's case is ignored, and no path comes before it.
  const capitals = link.short_url.toUpperCase();
  const dense = /^[0-9A-Z./:-]+$/.test(capitals) && domains.some((home) =>
    home.domain === link.domain && home.ignore_case && new URL(home.base_url).pathname === "/");
  const code = qrcode(0, "M");
  code.addData(dense ? capitals : link.short_url, dense ? "Alphanumeric" : "Byte");
  code.make();
  const modules = code.getModuleCount();
  const side = modules + 2 * QUIET_ZONE;
  canvas.width = canvas.height = side * PIXELS_PER_MODULE;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.fillStyle = "white";
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.fillStyle = "black";
  pen.scale(PIXELS_PER_MODULE, PIXELS_PER_MODULE);
  // The library's own renderTo2dContext() would draw the code mirrored.
  for (let row = 0; row < modules; row++) {
    for (let column = 0; column < modules; column++) {
      if (code.isDark(row, column)) pen.fillRect(QUIET_ZONE + column, QUIET_ZONE + row, 1, 1);
    }
  }
  const svg = code.createSvgTag({cellSize: 1, margin: QUIET_ZONE, scalable: true})
    .replace("<svg", `<svg width="${side}mm" height="${side}mm" shape-rendering="crispEdges"`);
  return new Blob([svg], {type: "image/svg+xml"});
}

/** @param {HTMLCanvasElement} canvas @returns {Promise<Blob>} */
const pngOf = (canvas) => new Promise((resolve) => canvas.toBlob((png) => png && resolve(png)));

/**
 * The parts of a link's card that follow its state.
 * @param {Link} link
 */
export function showDestination({url, state, starts_at}) {
  byId("destination").textContent = url;
  byId("schedule").textContent = state === "scheduled" && starts_at ?
    `It is scheduled, and leads nowhere until ${moment(starts_at)}.` : "";
  byId("ways-to-share").hidden = byId("qr").hidden = state === "erased";
}

/** @param {HTMLElement} place @param {Link} link @param {Domain[]} domains */
export function showSharing(place, link, domains) {
  place.replaceChildren(copyOf("share"));
  byId("short-url").textContent = shortName(link);
  byId("short-url").setAttribute("href", link.short_url);
  showDestination(link);
  const canvas = typed("qr", HTMLCanvasElement);
  const svg = drawQrCode(canvas, link, domains);
  copyOnClick("copy", "Link", () => copyText(link.short_url));
  copyOnClick("copy-qr", "QR code", () =>
    navigator.clipboard.write([new ClipboardItem({"image/png": pngOf(canvas)})]));
  byId("copy-qr").hidden = !navigator.clipboard || !("ClipboardItem" in window);
  byId("save-qr").onclick = async () => saveFile(`${link.code}.png`, await pngOf(canvas));
  byId("save-svg").onclick = () => saveFile(`${link.code}.svg`, svg);
}
