//! The rows that are labelled together: all of them, or a bounded sample, with repeats counted once.

use super::{Choice, ClassInfo, Judgement, Problem, Rows, Syllabus, Teaching, View};
use crate::Result;
use crate::math::Matrix;
use crate::names::Label;
use crate::privacy::{SAMPLE, stand_ins};

/// Rows near each labelled row and each of the peers' means that a sample of a large data set keeps.
const NEAR: usize = 12;
/// The most rows that are labelled together, which takes time with their square.
const MOST: usize = 60_000;
/// The same for individuals, whose every row may matter.
const INDIVIDUALS: usize = 40_000;
/// Rows of a class that are enough to show its cluster.
const ROWS_A_CLASS: usize = 20;
/// The chance that real data is unlike all that the networks were fitted to. It lowers confidence, and changes no label.
const SURPRISE: f32 = 0.08;

/// A site's rows as a problem.
pub(crate) struct Sample {
    pub classes: Vec<ClassInfo>,
    /// What was made of each teaching.
    pub judgements: Vec<Judgement>,
    /// Each row's given label.
    pub given: Vec<Option<Label>>,
    /// The row that each point is.
    pub rows: Vec<u32>,
    /// The rows that repeat one of those, each with its point.
    pub repeats: Vec<(u32, usize)>,
    pub problem: Problem,
}

impl Sample {
    pub(crate) fn new(site: &Rows, teachings: &[&Teaching], choice: &Choice) -> Result<Self> {
        let Rows {
            dataset,
            vocabulary,
            survey,
        } = site;
        let frame = &survey.frame;
        let identities = choice.settings.identities;
        let schema = site.schema();
        let mut views: Vec<View> = teachings
            .iter()
            .map(|teaching| View::new(teaching, frame, &schema))
            .collect::<Result<_>>()?;
        views
            .iter_mut()
            .for_each(|view| view.match_exact_names(vocabulary));
        let syllabus = Syllabus::new(
            &site.own_classes(),
            views,
            &vocabulary.spellings,
            frame,
            identities,
        );
        let numbers = syllabus.numbers(vocabulary.classes.iter().map(|class| &class.key));
        let Syllabus {
            classes,
            views,
            judgements,
        } = syllabus;
        let given: Vec<Option<Label>> = vocabulary
            .labels
            .iter()
            .map(|label| label.map(|label| label.renumbered(|own| numbers[own])))
            .collect();

        let mut anchors = Matrix::zeros(0, frame.rank());
        for view in &views {
            for hint in view.hints.iter().filter(|hint| !classes[hint.class].is_own) {
                anchors.push(&crate::math::vector::difference(
                    &hint.coordinates,
                    &view.centre,
                ));
            }
        }
        let size = if identities {
            INDIVIDUALS
        } else {
            (ROWS_A_CLASS * classes.len()).clamp(SAMPLE, MOST)
        };
        let drawn = survey.sample(&survey.order, &given, &frame.points(&anchors), NEAR, size);
        let coordinates = survey.coordinates(&drawn);
        let labels: Vec<Option<Label>> = drawn.iter().map(|&row| given[row as usize]).collect();

        // Pictures of one individual are meant to be much alike, and each belongs to its own track.
        let stand_in = if identities {
            (0..drawn.len()).collect()
        } else {
            stand_ins(&coordinates, &labels)
        };
        let distinct: Vec<usize> = (0..drawn.len())
            .filter(|&place| stand_in[place] == place)
            .collect();
        let repeats = (0..drawn.len()).filter(|&place| stand_in[place] != place);
        let repeats = repeats
            .map(|place| {
                (
                    drawn[place],
                    distinct.partition_point(|&other| other < stand_in[place]),
                )
            })
            .collect();
        let rows: Vec<u32> = distinct.iter().map(|&place| drawn[place]).collect();

        let groups = if identities {
            dataset.group_numbers()
        } else {
            Vec::new()
        };
        let may_be_unknown = !choice.no_unknown;
        let problem = Problem {
            points: frame.points(&coordinates.select(distinct.iter().copied())),
            lift: frame.lift,
            rows_each: 1.0,
            given: distinct
                .iter()
                .map(|&place| {
                    labels[place].filter(|&label| may_be_unknown || label != Label::Unknown)
                })
                .collect(),
            tracks: rows
                .iter()
                .map(|&row| groups.get(row as usize).copied().unwrap_or(row))
                .collect(),
            classes: classes.len(),
            views,
            may_be_unknown,
            surprise: SURPRISE,
            tracks_are_distinct: choice.distinct_tracks,
            strangers: Problem::STRANGERS,
            method: (**choice.settings).clone(),
        };
        Ok(Self {
            classes,
            judgements,
            given,
            rows,
            repeats,
            problem,
        })
    }
}
