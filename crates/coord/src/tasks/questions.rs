//! A question for a person blocks its asker's task until it is answered.

use keelson_model::{Error, ErrorCode, Question, QueueEntry, TaskState, Timestamp, one_line};
use keelson_records::question_key;

use super::{
    actor::Actor,
    hand_in::{LAND, entry_of, pass},
    lease::expire,
    lookup::{ancestors, decider, get, update},
    transitions::{Event, enter, put_question, question_row_key},
};
use crate::{
    LedgerState, TaskRow,
    messages::{self, Update, checked_text},
    table::{IndexKey, keys},
};

const MAX_OPTIONS: usize = 10;

pub fn ask(
    state: &mut LedgerState,
    actor: &Actor,
    text: &str,
    options: &[String],
    now: Timestamp,
) -> Result<Question, Error> {
    expire(state, now);
    let text = one_line(&checked_text(text, "a question")?);
    if options.len() > MAX_OPTIONS {
        return Err(Error::failed(format!("a question can have at most {MAX_OPTIONS} options")));
    }
    let options = options.iter().map(|it| Ok(one_line(&checked_text(it, "an option")?)));
    let options = options.collect::<Result<_, Error>>()?;
    let task = actor.is_agent(state).then(|| asking_task(state, actor)).transpose()?;
    let is_own = |holder: &&TaskRow| {
        let line = task.into_iter().flat_map(|row| [row].into_iter().chain(ancestors(state, row)));
        line.into_iter().any(|it| it.task.id == holder.task.id)
    };
    if let Some(TaskRow { task: holder, .. }) = decider(state, &text).filter(|it| !is_own(it)) {
        let message = format!(
            "{} is to decide that. Put it to that task, with `keelson task tell {} TEXT`",
            holder.label(),
            holder.id
        );
        return Err(Error::new(ErrorCode::AlreadyDecided, message));
    }
    let task = task.map(|row| row.task.id);
    let question =
        Question { text, options, task, asked_by: actor.worker.clone(), ..Question::default() };
    Ok(put_question(state, question, Event::by(&actor.worker, now)))
}

/// Oldest first.
pub fn open(state: &LedgerState) -> Vec<&Question> {
    let mut open = Vec::from_iter(state.questions.find_onwards(IndexKey::Question("".into())));
    open.sort_unstable_by_key(|&(key, _)| key);
    open.into_iter().map(|(_, question)| question).collect()
}

/// The open question with this id, and the answer that `text` stands for.
pub fn check_answer<'a>(
    state: &'a LedgerState,
    actor: &Actor,
    id: &str,
    text: &str,
) -> Result<(&'a Question, String), Error> {
    actor.require_person(state, "answer a question")?;
    let number = id.trim().trim_start_matches(['q', 'Q']).parse().ok();
    let question =
        number.and_then(|it| state.questions.get(&question_row_key(it))).ok_or_else(|| {
            let message =
                format!("there is no question `{}`: `keelson questions` shows them", one_line(id));
            Error::new(ErrorCode::NoSuchTask, message)
        })?;
    if let (Some(answer), Some(person)) = (&question.answer, &question.answered_by) {
        let message = format!("`{person}` has answered question {} already: {answer}", question.id);
        return Err(Error::new(ErrorCode::AlreadyDecided, message));
    }
    let text = checked_text(text, "an answer")?;
    // Where the options have numbers in them, a number is more likely the answer itself.
    let is_number_of_option = !question
        .options
        .iter()
        .any(|it| it.split(|c: char| !c.is_ascii_digit()).any(|word| word == text));
    let position = text.parse::<usize>().ok().filter(|_| is_number_of_option);
    let option = position.and_then(|it| question.options.get(it.checked_sub(1)?));
    Ok((question, option.cloned().unwrap_or(text)))
}

/// It also answers every other open question with the same words.
pub fn answer(
    state: &mut LedgerState,
    actor: &Actor,
    id: &str,
    text: &str,
    now: Timestamp,
) -> Result<Question, Error> {
    let (question, answer) = check_answer(state, actor, id, text)?;
    let answered_by = Some(actor.worker.clone());
    let answered = Question {
        answer: Some(answer.clone()),
        answered_by: answered_by.clone(),
        ..question.clone()
    };
    for key in keys(state.questions.find(IndexKey::Question(question_key(&answered.text).into()))) {
        state.questions.update(&key, |it| {
            (it.answer, it.answered_by) = (Some(answer.clone()), answered_by.clone())
        });
        if let Some(question) = state.questions.get(&key).cloned() {
            deliver(state, actor, &question, &answer, now)?;
        }
    }
    Ok(answered)
}

fn deliver(
    state: &mut LedgerState,
    actor: &Actor,
    Question { id, text, task, asked_by, .. }: &Question,
    answer: &str,
    now: Timestamp,
) -> Result<(), Error> {
    let news = format!("the answer to \"{text}\" is: {answer}");
    let Some(task) = task.and_then(|id| get(state, id)).map(|row| row.task.clone()) else {
        return if *asked_by == actor.worker {
            Ok(())
        } else {
            messages::tell(state, &actor.worker, asked_by, &format!("{news:.3900}"), now)
        };
    };
    update(state, task.id, |row| row.note(Some(&actor.worker), news.clone(), now));
    let appealed = get(state, task.id)
        .filter(|row| row.appeal.as_ref() == Some(id) && answer.eq_ignore_ascii_case(LAND));
    let draft = |row: &TaskRow| QueueEntry {
        queued_by: actor.worker.clone(),
        checkout: row.checkout.clone(),
        ..QueueEntry::default()
    };
    if let Some(entry) = appealed.and_then(|row| entry_of(row, draft(row))) {
        let why = entry.why.clone().or(Some(format!("`{}` overruled its review", actor.worker)));
        update(state, task.id, |row| row.why = why.clone());
        return pass(state, task.id, QueueEntry { why, ..entry }, Event::by(&actor.worker, now));
    }
    let mut help = "it may wait for other answers too: see `keelson questions`".to_owned();
    if task.state == TaskState::Blocked
        && state.questions.find(IndexKey::Task(task.id)).next().is_none()
    {
        enter(
            state,
            task.id,
            TaskState::Open,
            Event::by(&actor.worker, now).because("its question is answered"),
        );
        help = format!("to go on, run `keelson task take {}`", task.id);
    }
    let update = Update { task: task.id, from: Some(&actor.worker), news: one_line(&news), help };
    update.send(state, task.worker.as_ref().unwrap_or(asked_by), now);
    Ok(())
}

/// A worker whose task waits for one answer may ask for another.
fn asking_task<'a>(state: &'a LedgerState, actor: &Actor) -> Result<&'a TaskRow, Error> {
    let row = actor.own(state, None)?;
    let is_waiting = row.task.state == TaskState::Blocked
        && !row.is_stale
        && row.task.worker.as_ref() == Some(&actor.worker);
    if is_waiting { Ok(row) } else { actor.held(state, None) }
}
