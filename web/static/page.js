// A menu closes on Escape, and when the pointer or the focus goes elsewhere.
for (const type of ["click", "focusin", "keydown"]) {
  addEventListener(type, (event) => {
    const menu = document.querySelector(".menu[open]");
    if (!menu || (menu.contains(event.target) && event.key !== "Escape")) return;
    menu.open = false;
    if (event.key === "Escape") menu.querySelector("summary").focus();
  });
}
