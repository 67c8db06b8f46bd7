// The next decision. Values go to the server as typed, and it says what is wrong with them.

// Whether the person has touched the form since their last answer: if so, it is never refilled.
let edited = false;

function fillForm({ shaping, lessons }) {
  for (const { name, field } of setup.knobs) {
    for (const input of [$(field), $(`${field}-slider`)]) if (input) input.value = shaping[name];
  }
  $("lessons").value = lessons;
  showProblems({});
  drawPreview();
}

function answer() {
  const lessons = $("lessons").value;
  const values = Object.fromEntries(setup.knobs.map((knob) => [knob.name, $(knob.field).value]));
  const teacher = [$("teacher-name").value, $("teacher").value.trim()].filter(Boolean).join(":");
  return $("by-program").checked ? { lessons, values, teacher } : { lessons, values };
}

function plannedUntil(state) {
  const lessons = Number($("lessons").value);
  const usable = state.phase === "asking" && Number.isInteger(lessons) && lessons > 0;
  return usable ? Math.min(state.step + lessons * setup.lessonSteps, setup.steps) : null;
}

function drawForm(state) {
  const byProgram = $("by-program").checked;
  $("program").hidden = !byProgram;
  $("train").textContent = byProgram ? "Hand over" : "Train";

  const teacher = setup.teachers[$("teacher-name").value];
  const options = teacher?.options.length ? `: ${teacher.options.join(", ")}` : "";
  $("teacher-about").textContent = teacher?.about ?? "";
  $("teacher-label").textContent = teacher ? "Its options, if any" : "File and class";
  $("teacher-hint").textContent = teacher ? `As key=value, with commas between${options}.` : "As in my_teacher.py:MyTeacher";

  const until = plannedUntil(state);
  const end = until ? ` These end at step ${grouped(until)}.` : "";
  $("lessons-hint").textContent = `A lesson is ${grouped(setup.lessonSteps)} steps.${end}`;
  $("all-lessons").textContent = `All ${grouped(state.lessonsLeft)} that are left`;
  $("all-lessons").hidden = !state.lessonsLeft;
}

function showProblem(input, message) {
  input.ariaInvalid = Boolean(message);
  $(`${input.id}-error`).textContent = message ?? "";
}

function showProblems(messages) {
  const inputs = [...$("form").querySelectorAll("input[type=text]")];
  for (const input of inputs) showProblem(input, messages[input.id]);
  inputs.find((input) => messages[input.id])?.focus();
}

for (const { field } of setup.knobs) {
  const [box, slider] = [$(field), $(`${field}-slider`)];
  if (!slider) continue; // a list of choices
  slider.oninput = () => {
    box.value = slider.value;
    showProblem(box, null);
  };
  box.oninput = () => {
    if (box.value.trim() && Number.isFinite(Number(box.value))) slider.value = box.value;
  };
}
$("teacher-name").oninput = () => {
  $("teacher").value = "";
  showProblem($("teacher"), null);
};
$("form").oninput = ({ target }) => {
  edited = true;
  if (target.type === "text") showProblem(target, null);
  drawPreview();
  draw();
};
$("all-lessons").onclick = () => {
  $("lessons").value = state.lessonsLeft;
  $("lessons").dispatchEvent(new Event("input", { bubbles: true }));
};
$("form").onsubmit = (event) => {
  event.preventDefault();
  act($("train"), "decide", answer());
};
