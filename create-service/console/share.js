// A short link with its QR code, and the ways to take them away.

/* global qrcode */

import {byId, copyOf, copyOnClick, copyText, saveFile, typed} from "./dom.js";
import {moment, shortName} from "./format.js";

const QUIET_ZONE = 4;
const PIXELS_PER_MODULE = 16;

/**
 * The code's side in modules, with its margin, and its dark modules as an SVG path.
 * @param {Link} link @param {Domain[]} domains
 */
function qrCodeOf(link, domains) {
  // QR codes pack capitals more densely, which gives larger modules in the same space. That is safe
  // where the code's case is ignored, and no path comes before it.
  const capitals = link.short_url.toUpperCase();
  const dense = /^[0-9A-Z./:-]+$/.test(capitals) && domains.some((home) =>
    home.domain === link.domain && home.ignore_case && new URL(home.base_url).pathname === "/");
  const code = qrcode(0, "M");
  code.addData(dense ? capitals : link.short_url, dense ? "Alphanumeric" : "Byte");
  code.make();
  const modules = code.getModuleCount();
  let path = "";
  for (let row = 0; row < modules; row++) {
    for (let column = 0; column < modules; column++) {
      if (code.isDark(row, column)) path += `M${QUIET_ZONE + column} ${QUIET_ZONE + row}h1v1h-1z`;
    }
  }
  return {side: modules + 2 * QUIET_ZONE, path};
}

/**
 * Black on white in every theme, which is what scanners expect.
 * @param {HTMLCanvasElement} canvas @param {{side: number, path: string}} code
 */
function drawQrCode(canvas, {side, path}) {
  canvas.width = canvas.height = side * PIXELS_PER_MODULE;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(PIXELS_PER_MODULE, PIXELS_PER_MODULE);
  pen.fillStyle = "#fff";
  pen.fillRect(0, 0, side, side);
  pen.fillStyle = "#000";
  pen.fill(new Path2D(path));
}

/** @param {{side: number, path: string}} code */
function svgOf({side, path}) {
  return new Blob([
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${side} ${side}" `,
    `width="${side}mm" height="${side}mm" shape-rendering="crispEdges">`,
    `<rect width="${side}" height="${side}" fill="#fff"/><path d="${path}"/></svg>\n`,
  ], {type: "image/svg+xml"});
}

/** @param {HTMLCanvasElement} canvas @returns {Promise<Blob>} */
const pngOf = (canvas) => new Promise((resolve) => canvas.toBlob((png) => png && resolve(png)));

/** @param {HTMLCanvasElement} canvas */
async function copyImage(canvas) {
  await navigator.clipboard.write([new ClipboardItem({"image/png": pngOf(canvas)})]);
}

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
  const code = qrCodeOf(link, domains);
  drawQrCode(canvas, code);
  copyOnClick("copy", "Link", () => copyText(link.short_url));
  copyOnClick("copy-qr", "QR code", () => copyImage(canvas));
  byId("copy-qr").hidden = !navigator.clipboard || !("ClipboardItem" in window);
  byId("save-qr").onclick = async () => saveFile(`${link.code}.png`, await pngOf(canvas));
  byId("save-svg").onclick = () => saveFile(`${link.code}.svg`, svgOf(code));
}
