// A bag matches if it holds every word of the search, whatever their case and accents.

const folded = (text) =>
  text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase().replaceAll("ς", "σ");
const searchWords = () => folded(state.search).split(/\s+/).filter(Boolean);

function searchText(bag) {
  const parts = page.kind === "map" ? [] : (bag.rows ?? []).map((row) => row.text ?? row.id);
  return (bag.searchText ??= folded([bag.id, ...parts].join("\n")));
}

// The text in pieces, with the search's words marked.
function marked(text) {
  const whole = state.search ? folded(text) : "";
  const words = searchWords().filter((word) => whole.includes(word));
  if (!words.length) return [text];
  const letters = [...text];
  const foldedLetters = letters.map(folded);
  const owners = foldedLetters.flatMap((letter, at) => Array(letter.length).fill(at));
  const plain = foldedLetters.join("");
  const isHit = letters.map(() => false);
  for (const word of words) {
    for (let at = plain.indexOf(word); at >= 0; at = plain.indexOf(word, at + 1)) {
      isHit.fill(true, owners[at], owners[at + word.length - 1] + 1);
    }
  }
  const runs = [];
  letters.forEach((letter, at) => {
    const isAccent = at > 0 && !foldedLetters[at];
    if (isAccent || runs.at(-1)?.isHit === isHit[at]) runs.at(-1).text += letter;
    else runs.push({ text: letter, isHit: isHit[at] });
  });
  return runs.map((run) => (run.isHit ? make("mark", {}, run.text) : run.text));
}
