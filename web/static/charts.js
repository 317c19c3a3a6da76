// Draws the figures that the server describes, in the page's colours.
{
  const CONFIG = { responsive: true, displayModeBar: false, showTips: false };
  const PAPER = { ink: "#1c2029", soft: "#5b616e", line: "#e1ded5", card: "#ffffff" };

  function pageColours() {
    const card = getComputedStyle(document.querySelector("figure.card"));
    const soft = getComputedStyle(document.querySelector("figure .note")).color;
    return { ink: card.color, soft, line: card.borderTopColor, card: card.backgroundColor };
  }

  function styled(figure, { ink, soft, line, card }) {
    const { data, layout } = JSON.parse(figure.querySelector("script").textContent);
    const axis = { gridcolor: line, linecolor: line, zeroline: false, automargin: true, fixedrange: true };
    layout.template = {
      layout: {
        font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: soft },
        hoverlabel: { bgcolor: card, bordercolor: soft, font: { color: ink } },
        margin: { l: 8, r: 16, t: 8, b: 8 },
        paper_bgcolor: card,
        plot_bgcolor: card,
        xaxis: axis,
        yaxis: axis,
      },
    };
    return { data, layout };
  }

  async function draw(figure) {
    const element = figure.querySelector(".plot");
    const { data, layout } = styled(figure, pageColours());
    await Plotly.newPlot(element, data, layout, CONFIG);
    element.on("plotly_click", ({ points: [point] }) => point.customdata && location.assign(point.customdata));
  }

  async function drawAll() {
    for (const figure of document.querySelectorAll("figure")) {
      await draw(figure);
      await new Promise((resume) => setTimeout(resume)); // Lets the reader scroll and type between charts.
    }
  }

  // A download is for a paper, so it is dark on white whatever the theme.
  addEventListener("click", async (event) => {
    const figure = event.target.closest("figure button")?.closest("figure");
    if (!figure) return;
    const chart = styled(figure, PAPER);
    const href = await Plotly.toImage(chart, { format: "svg", width: 800, height: chart.layout.height });
    Object.assign(document.createElement("a"), { href, download: `${figure.id}.svg` }).click();
  });
  addEventListener("themechange", drawAll);
  drawAll();
}
