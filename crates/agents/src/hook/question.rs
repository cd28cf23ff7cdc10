//! An agent's own multiple-choice questions to the person.

/// One of the questions that an agent asks together.
#[derive(Debug)]
pub struct Question {
    pub text: String,
    pub options: Vec<Choice>,
    /// More than one option may be picked.
    pub multiple: bool,
}

#[derive(Debug)]
pub struct Choice {
    pub label: String,
    pub description: String,
}

/// A question and the labels that were picked, in the options' order.
pub type Answered = (String, Vec<String>);
