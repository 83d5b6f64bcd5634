"""How good are the readers, alone and with aid, and how does the model compare with them?"""

from clineval.questions import Question, Section, Step
from clineval.questions.readers.analysis import averages, models_against_panel, models_on_the_cases_read
from clineval.questions.readers.analysis_aid import by_the_models_call, effect_of_aid, effect_on_confidence
from clineval.questions.readers.analysis_differentials import on_equal_terms
from clineval.questions.readers.analysis_differing import where_they_differ
from clineval.questions.readers.analysis_groups import between_groups
from clineval.questions.readers.analysis_incorporation import find_incorporation_bias
from clineval.questions.readers.analysis_margin import with_margin_judged
from clineval.questions.readers.analysis_sureness import accuracy_by_confidence
from clineval.questions.readers.analysis_teamwork import working_together
from clineval.questions.readers.analysis_times import reading_times
from clineval.questions.readers.report import build_readers_section
from clineval.questions.readers.report_findings import about_readers, describe_model_against_readers
from clineval.questions.readers.report_matrices import build_reader_matrices_section
from clineval.questions.readers.report_methods import of_further_questions, of_the_panel

QUESTION = Question(
    analyses={
        Step.SCORE: [averages],
        Step.SCORE_SUBSETS: [models_on_the_cases_read],
        Step.ESTIMATE: [
            models_against_panel,
            effect_of_aid,
            by_the_models_call,
            effect_on_confidence,
            between_groups,
            accuracy_by_confidence,
            reading_times,
            on_equal_terms,
            working_together,
            where_they_differ,
            find_incorporation_bias,
        ],
    },
    views=["read", "with_readers", "both_ways", "model_right", "model_wrong", "model_no_call"],
    finish=with_margin_judged,
    sections=[
        Section(
            "readers",
            build_readers_section,
            exhibits=[
                "readers",
                "reader-forest",
                "model-readers",
                "model-readers-forest",
                "model-each-reader",
                "reader-roc",
                "sensitivity-map",
                "reader-groups",
                "reader-confidence",
                "reader-lists",
                "aid",
                "aid-by-model",
                "reading-time",
                "working-together",
                "own-confusions",
            ],
        ),
        Section(
            "reader_matrices",
            build_reader_matrices_section,
            exhibits=["confusion", "confusion-counts", "confusion-of-each"],
        ),
    ],
    findings=[describe_model_against_readers, about_readers],
    methods={"Readers.": of_the_panel, "Further questions about readers.": of_further_questions},
)
