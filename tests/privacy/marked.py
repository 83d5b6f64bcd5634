"""Seeded random studies, with a mark in every cell, header, path and option that is not meant for print."""

import re
import shutil
from pathlib import Path
from string import ascii_lowercase

import numpy as np
import pandas as pd

from clineval.core.data_files import STYLES, TEMPLATES

# Letters that no word has, and long enough that compressed bytes will not spell them by chance.
MARK = re.compile(r"zqxjk|8,?675,?3\d\d|19,?31[01],?\d{3}", re.IGNORECASE)
CLASSES = ["Colon", "Lung", "Breast", "Ovary"]
LAYOUTS = ("wide", "long", "reader files", "reads", "form", "runs", "folds", "agreement", "counts")


class MarkedStudy:
    def __init__(self, seed, root):
        self.rng, self.layout, self._marks = np.random.default_rng(seed), LAYOUTS[seed % len(LAYOUTS)], 0
        self.root = Path(root) / self.mark()
        self.root.mkdir()
        self.options = {"replicates": 20}
        self._cases()
        self._groups()
        self._conditions()
        self.source = getattr(self, f"_{self.layout.replace(' ', '_')}")()
        self._report_options()

    def mark(self):
        """A word of letters alone, which only the rules can tell from an honest one."""
        self._marks += 1
        return "Zqxjk" + "".join(ascii_lowercase[int(digit)] for digit in f"{self._marks:03}")

    def chance(self, share=0.5):
        return self.rng.random() < share

    def one_of(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def header(self, stem):
        return self.one_of(f"{stem}_{self.mark()}", f"{self.mark()} {stem}", self.mark())

    def add(self, option, *values):
        self.options[option] = [*self.options.get(option, []), *values]

    def few(self):
        """All the rows of one to four patients."""
        return np.isin(
            self.person, self.rng.choice(self.person.max() + 1, self.rng.integers(1, 5), replace=False)
        )

    def save(self, frame, name=None):
        path = self.root / (name or f"{self.mark()}{self.one_of('.csv', '.xlsx')}")
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".csv":
            frame.to_csv(path, index=False)
        else:
            frame.to_excel(path, sheet_name=self.mark(), index=False)
        return path

    def _cases(self):
        people = int(self.rng.integers(50, 70))
        self.person = np.repeat(np.arange(people), self.rng.integers(1, self.one_of(2, 3, 5), people))
        self.size, self.truth = (
            len(self.person),
            self.rng.choice(CLASSES, people, p=[0.4, 0.3, 0.2, 0.1])[self.person],
        )
        self.case, patient, truth = self.header("slide"), self.header("mrn"), self.header("dx")
        names = np.array([self.mark() for _ in range(people)], dtype=object)
        self.table = pd.DataFrame(
            {
                self.case: [f"{names[each]}-{self.mark()}" for each in self.person],
                truth: self.truth.astype(object),
            }
        )
        self.options |= {"case": self.case, "truth": truth, "patient": patient}
        if self.chance(0.3) and self.layout in ("wide", "agreement", "folds"):
            self.options["extract"] = {self.case: f"{{{patient}}}-Zqxjk{{}}"}
        else:
            self.table[patient] = names[self.person]
        if self.chance():
            self.table.loc[self.few(), truth] = remark = f"pending - {self.mark()}"
            self.add("unknown", remark, self.mark())
        if self.chance():
            self.table.loc[self.few(), truth] = remark = f"Lung ({self.mark()})"
            self.options["rename"] = {remark: "Lung", self.mark(): "Colon"}
        self.table[self.header("note")] = [self.mark() for _ in range(self.size)]

    def _levels(self, *common):
        cells = self.rng.choice(common, self.person.max() + 1).astype(object)[self.person]
        for _ in range(self.rng.integers(3)):
            cells[self.few()] = self.mark()
        return cells

    def _groups(self):
        for option, name, levels in (
            ("cohort", "site", ("Ankara", "Leeds")),
            ("by", "sex", ("F", "M")),
            ("characteristics", "scanner", ("Aperio", "Ventana")),
        ):
            self.table[name] = self._levels(*levels)
            if self.chance():
                self.options[option] = name if option == "cohort" else [name]
        numbers = {
            "age": 40 + self.person % 31,
            "ref": 8675300 + self.person,
            "seen": 19310101 + self.person % 28,
        }
        for name, values in numbers.items():
            if self.chance(0.4):
                self.table[name] = values
                self.add("characteristics", name)

    def _conditions(self):
        if self.chance():
            self.table[name := self.header("comment")] = np.where(self.few(), remark := self.mark(), "")
            self.add("where", f"{name}!={remark}", f"{name}!=other {self.mark()} too")
        if self.chance(0.3):
            self.add("where", f"{self.case}!={self.table[self.case].iloc[3]}")
        if self.chance(0.3):
            self.table[name := self.header("lab")] = np.where(self.few(), np.nan, 8675300 + self.person)
            self.add("where", f"{name}>8675301")

    def calls(self, remarks=False):
        cells = np.where(
            self.rng.random(self.size) < 0.7, self.truth, self.rng.choice(CLASSES, self.size)
        ).astype(object)
        if remarks and self.chance():
            cells[self.few()] = remark = f"ask {self.mark()}"
            if (fate := self.one_of("class", "rename", "abstain")) == "abstain":
                self.add("abstain", remark)
            else:  # remarks look alike, so one that stays a class is renamed to itself
                new = "Lung" if fate == "rename" else remark
                self.options["rename"] = self.options.get("rename", {}) | {remark: new}
        return cells

    def scores(self, pattern):
        values = self.rng.dirichlet(np.ones(4), self.size) + (self.truth[:, None] == np.array(CLASSES))
        return {pattern.format(name): values[:, place] / 2 for place, name in enumerate(CLASSES)}

    def _with_a_model(self):
        if self.chance():
            self.options["probabilities"] = pattern = f"{self.mark()}_{{}}"
            self.table = self.table.assign(**self.scores(pattern))
        else:
            self.options["predicted"] = name = self.header("call")
            self.table[name] = self.calls()

    def _panel(self):
        """Their names also stand in other columns, and in what the authors write."""
        self.readers = [
            self.one_of("Dr {}", "{}", "dx_{}").format(self.mark()) for _ in range(self.rng.integers(2, 4))
        ]
        first, surname = self.readers[0], self.readers[1][-8:]
        if self.chance():
            self.table[name := f"{first} confidence"] = self._levels("high", "low")
            self.add(self.one_of("by", "characteristics"), name)
        if self.chance():
            self.table["owner"] = self._levels(first, f"with {surname.upper()}", self.mark())
            self.add(self.one_of("by", "characteristics"), "owner")
        self.options["title"] = f"A study by {self.readers[1].upper()}"
        self.options["checklist"] = {"8b": f"{first} read the slide {self.table[self.case].iloc[3]}."}
        return {name: self.calls(remarks=True) for name in self.readers}

    def _wide(self):
        self._with_a_model()
        calls = self._panel()
        self.table = self.table.assign(**calls)
        self.options |= {"readers": self.readers, "pass_marks": {f"{self.readers[0]}/accuracy": 0.5}}
        if self.chance():
            self.table[name := f"{self.readers[0]} aided"] = self.calls(remarks=True)
            self.options["aided"] = {self.readers[0]: name}
        if self.chance(0.3):
            self.options["unit"] = self.one_of("patient", self.options["patient"])
        return self.save(self.table)

    def _agreement(self):
        calls = self._panel()
        self.table = self.table.drop(columns=self.options.pop("truth")).assign(**calls)
        self.options["readers"] = self.readers
        return self.save(self.table)

    def _long(self):
        """Some or all of the readers are forgotten."""
        calls, who, said = self._panel() | {"AI": self.calls()}, self.header("who"), self.header("said")
        self.options |= {"rater": who, "predicted": said, "readers": self.readers[: self.rng.integers(2)]}
        # What the authors write is as typed, but for those whom they listed as readers.
        self.options["title"] = f"A study by {' and '.join([*self.options['readers'], 'others'])}"
        del self.options["checklist"]
        return self.save(
            pd.concat(self.table.assign(**{who: name, said: each}) for name, each in calls.items())
        )

    def _reader_files(self):
        self._with_a_model()
        said, cases = self.header("said"), self.table[[self.case]]
        files = [
            self.save(cases.assign(**{said: each}), f"{name}.csv") for name, each in self._panel().items()
        ]
        self.options |= {"join": files, "readers": self.readers, "encoding": {files[0].name: "utf-8"}}
        return self.save(self.table)

    def _reads(self):
        self._with_a_model()
        who, said, cases = self.header("who"), self.header("said"), self.table[[self.case]]
        reads = pd.concat(cases.assign(**{who: name, said: each}) for name, each in self._panel().items())
        self.options |= {"join": [self.save(reads)], "read_by": who, "reads": said}
        return self.save(self.table)

    def _form(self):
        self._with_a_model()
        pattern, calls = f"{{}}: {self.mark()}", self._panel()
        form = pd.DataFrame(calls, index=[pattern.format(each) for each in self.table[self.case]]).T
        self.options |= {"join": [self.save(form.rename_axis("Name").reset_index())], "reads": pattern}
        return self.save(self.table)

    def _runs(self):
        self.options["probabilities"], stem = (pattern := f"{self.mark()}_{{}}"), self.mark()
        for model in ("Osprey", "Heron"):
            for seed in (1, 2):
                self.save(self.table.assign(**self.scores(pattern)), f"{model}/{stem}{seed}.csv")
        return self.root / "{model}" / f"{stem}{{run}}.csv"

    def _folds(self):
        self._with_a_model()
        self.options["fold"] = name = self.header("part")
        return self.save(self.table.assign(**{name: self._levels("1", "2", "3")}))

    def _counts(self):
        truth, said, number = self.options["truth"], self.header("said"), self.header("n")
        kept = {
            name: self.options[name]
            for name in ("replicates", "truth", "unknown", "rename")
            if name in self.options
        }
        self.options = kept | {"predicted": said, "count": number, "by": ["sex"]}
        patients = self.table.assign(**{said: self.calls()})[~pd.Series(self.person).duplicated()]
        return self.save(patients.groupby([truth, said, "sex"]).size().reset_index(name=number))

    def _report_options(self):
        template = self.one_of("tripod", "reader-study", "internal-review")
        if self.chance(0.3):
            template = shutil.copy(TEMPLATES / f"{template}.toml", self.root / f"{self.mark()}.toml")
        self.options["template"] = template
        if self.chance(0.3):
            self.options["style"] = shutil.copy(STYLES / "lancet.toml", self.root / f"{self.mark()}.toml")
        if self.layout == "agreement":
            return
        if self.chance(0.3):
            self.options["families"] = {"Abdominal": ["Colon", "Ovary", self.mark()]}
        if self.chance(0.3):
            self.options["target_mix"] = {"Colon": 0.5, "Lung": 0.5}
        if self.chance(0.3):
            self.options["min_patients"] = 8
        if "probabilities" in self.options and "cohort" not in self.options:
            self.options["aim"] = {"accuracy": 0.6, "set_coverage": 0.6, "specificity:*": 0.7}
