// Runs before the page is drawn, so that a chosen theme never flashes.
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "system";

addEventListener("click", (event) => {
  if (!event.target.closest("#theme")) return;
  const root = document.documentElement.dataset;
  const dark = root.theme === "system" ? matchMedia("(prefers-color-scheme: dark)").matches : root.theme === "dark";
  root.theme = dark ? "light" : "dark";
  localStorage.setItem("theme", root.theme);
  dispatchEvent(new Event("themechange"));
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => dispatchEvent(new Event("themechange")));
