// Sliders over pictures drawn at build time. The last slider varies fastest among the pictures.
document.addEventListener("DOMContentLoaded", () => {
  for (const figure of document.querySelectorAll(".explore")) {
    const show = () => {
      let chosen = 0;
      for (const slider of figure.querySelectorAll("input")) {
        const stops = JSON.parse(slider.dataset.stops);
        chosen = chosen * stops.length + slider.valueAsNumber;
        slider.setAttribute("aria-valuetext", stops[slider.value]);
        slider.nextElementSibling.textContent = stops[slider.value];
      }
      figure.querySelectorAll("img").forEach((image, i) => (image.hidden = i !== chosen));
    };
    figure.addEventListener("input", show);
    window.addEventListener("pageshow", show); // A browser may restore the sliders' positions.
    show();
  }
});
