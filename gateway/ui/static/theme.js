// Runs before the page is drawn, so that a chosen theme does not flash. With no choice, the system's applies.
"use strict";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
document.documentElement.dataset.theme = localStorage.getItem("allot-theme") ?? "";

addEventListener("DOMContentLoaded", () => {
  const button = document.getElementById("theme");
  button.hidden = false;
  button.addEventListener("click", () => {
    const system = systemIsDark.matches ? "dark" : "light";
    const next = (document.documentElement.dataset.theme || system) === "dark" ? "light" : "dark";
    // Switching back to the system's theme follows the system again.
    document.documentElement.dataset.theme = next === system ? "" : next;
    localStorage.setItem("allot-theme", document.documentElement.dataset.theme);
  });
});
