// A short link with its QR code, and the ways to take them away.

/* global qrcode */

import {byId, element, fillFrom, notify, typed} from "./dom.js";
import {shortName} from "./format.js";

const QUIET_ZONE = 4;
const PIXELS_PER_MODULE = 16;

/**
 * Black on white in every theme, which is what scanners expect.
 * @param {HTMLCanvasElement} canvas @param {string} text
 */
function drawQrCode(canvas, text) {
  const code = qrcode(0, "M");
  code.addData(text);
  code.make();
  const modules = code.getModuleCount();
  canvas.width = canvas.height = (modules + 2 * QUIET_ZONE) * PIXELS_PER_MODULE;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.fillStyle = "#fff";
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.fillStyle = "#000";
  pen.scale(PIXELS_PER_MODULE, PIXELS_PER_MODULE);
  for (let row = 0; row < modules; row++) {
    for (let column = 0; column < modules; column++) {
      if (code.isDark(row, column)) pen.fillRect(QUIET_ZONE + column, QUIET_ZONE + row, 1, 1);
    }
  }
}

/** @param {string} text */
async function copyText(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // Browsers keep that interface from pages served over plain HTTP.
  document.addEventListener("copy", (event) => {
    event.preventDefault();
    if (event.clipboardData) event.clipboardData.setData("text/plain", text);
  }, {once: true});
  if (!document.execCommand("copy")) throw new Error("not copied");
}

/** @param {HTMLCanvasElement} canvas */
async function copyImage(canvas) {
  const png = new Promise((resolve) => canvas.toBlob(resolve));
  await navigator.clipboard.write([new ClipboardItem({"image/png": png})]);
}

/** @param {string} id @param {string} what @param {() => Promise<void>} copy */
function copyOnClick(id, what, copy) {
  byId(id).addEventListener("click", () => copy().then(
    () => notify(`${what} copied`), () => notify("The browser did not allow copying")));
}

/** @param {HTMLElement} place @param {Link} link */
export function showSharing(place, link) {
  fillFrom(place, "share");
  byId("short-url").textContent = shortName(link);
  byId("short-url").setAttribute("href", link.short_url);
  byId("destination").textContent = link.url;
  const canvas = typed("qr", HTMLCanvasElement);
  drawQrCode(canvas, link.short_url);
  copyOnClick("copy", "Link", () => copyText(link.short_url));
  copyOnClick("copy-qr", "QR code", () => copyImage(canvas));
  byId("copy-qr").hidden = !navigator.clipboard || !("ClipboardItem" in window);
  byId("save-qr").addEventListener("click", () =>
    element("a", {href: canvas.toDataURL(), download: `${link.code}.png`}).click());
}
