// Everything here is an extra: each page and form works without it.
"use strict";
(() => {
  const REFRESH_MS = 5000;
  const one = (selector, root = document) => root.querySelector(selector);
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  document.documentElement.classList.add("scripted");

  // Elements marked data-live follow the server. Nothing else on the page ever moves.
  let failures = 0;
  async function refresh() {
    const address = document.body.dataset.refresh;
    if (!address || document.hidden) return;
    try {
      const reply = await fetch(address, {
        headers: { "X-Refresh": "1" }, redirect: "error", signal: AbortSignal.timeout(2 * REFRESH_MS),
      });
      if (!reply.ok) throw new Error(reply.statusText);
      const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
      for (const part of all("[data-live]")) replace(part, fresh.getElementById(part.id));
      refreshRows(fresh);
      failures = 0;
    } catch {
      failures++;
    }
    one("#offline").hidden = failures < 2;
  }

  function replace(part, fresh) {
    const selection = getSelection();
    const inUse = one(":focus-visible, :active, details[open]", part) ||
      (!selection.isCollapsed && selection.containsNode(part, true));
    if (!fresh || inUse || part.innerHTML === fresh.innerHTML) return;
    const scrolled = all(".scroll", part).map((box) => box.scrollLeft);
    part.replaceChildren(...fresh.childNodes);
    all(".scroll", part).forEach((box, i) => { box.scrollLeft = scrolled[i] ?? 0; });
  }

  // A row keeps its place, even once its order has left the list. Under a selection, none changes.
  function refreshRows(fresh) {
    if (one("[data-tick]:checked")) return;
    const freshRows = new Map(all("[data-row]", fresh).map((row) => [row.dataset.row, row]));
    for (const row of all("[data-row]")) {
      const twin = freshRows.get(row.dataset.row);
      if (twin) {
        [...row.cells].forEach((cell, i) => cell.matches(".tick, .who") || replace(cell, twin.cells[i]));
      } else {
        one(".state", row).textContent = row.closest("[data-gone]").dataset.gone;
      }
      row.classList.toggle("gone", !twin);
    }
  }

  // A job of a few orders is over long before the usual refresh.
  const refreshPause = () => (one("[data-running]") ? 1000 : REFRESH_MS);

  async function keepRefreshing() {
    await refresh();
    setTimeout(keepRefreshing, refreshPause());
  }

  function tellZone() {
    const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    if (!zone || document.cookie.includes(`unstuck_device_zone=${zone}`)) return;
    document.cookie = `unstuck_device_zone=${zone}; path=/; max-age=31536000; samesite=lax`;
    refresh();
  }

  async function copy(button) {
    try {
      await navigator.clipboard.writeText(button.dataset.copy);
      button.classList.add("copied");
      setTimeout(() => button.classList.remove("copied"), 1200);
    } catch {
      // Without HTTPS there is no clipboard, so leave the text ready for the reader's own keys.
      getSelection().selectAllChildren(button.previousElementSibling);
    }
  }

  function showSelection() {
    const bar = one("#selection");
    if (!bar) return;
    const boxes = all("[data-tick]");
    const ticked = boxes.filter((box) => box.checked).length;
    bar.hidden = ticked === 0;
    if (ticked === 0) one("[value=selected]", bar).checked = true;
    one("[data-ticked]", bar).textContent = one("[data-ticked]", bar).dataset.ticked.replace("#", ticked);
    const head = one("[data-tick-all]");
    head.checked = ticked > 0 && ticked === boxes.length;
    head.indeterminate = ticked > 0 && ticked < boxes.length;
  }

  function move(by) {
    const rows = all("main tbody tr").filter((row) => one("a", row));
    const at = rows.indexOf(document.activeElement.closest("tr"));
    const row = rows[Math.max(0, Math.min(rows.length - 1, at + by))];
    if (row) one("a", row).focus();
  }

  const closeMenu = () => one(".menu")?.removeAttribute("open");

  const keys = {
    "/": () => one("#search")?.select(),
    j: () => move(1),
    k: () => move(-1),
    x: () => document.activeElement.closest("tr")?.querySelector("[data-tick]")?.click(),
    "?": () => one("#keys")?.togglePopover(),
  };

  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") closeMenu();
    const typing = event.target.matches("textarea, select, input:not([type=checkbox], [type=radio])");
    if (typing || event.ctrlKey || event.metaKey || event.altKey || !keys[event.key]) return;
    event.preventDefault();
    keys[event.key]();
  });
  document.addEventListener("click", (event) => {
    const button = event.target.closest("[data-copy]");
    if (button) copy(button);
    if (!event.target.closest(".menu")) closeMenu();
  });
  document.addEventListener("change", ({ target }) => {
    if (target.matches("[data-tick-all]")) for (const box of all("[data-tick]")) box.checked = target.checked;
    showSelection();
  });
  document.addEventListener("visibilitychange", refresh);
  addEventListener("pageshow", showSelection);

  // On a phone the rail is a strip, in which the current section may be out of sight.
  const current = one(".rail [aria-current]");
  if (current) current.parentElement.scrollLeft = current.offsetLeft - innerWidth / 2;
  showSelection();
  tellZone();
  // What an action set off usually ends within a moment.
  setTimeout(keepRefreshing, one("#flash") ? 600 : refreshPause());
})();
