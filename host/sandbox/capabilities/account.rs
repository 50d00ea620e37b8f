//! Answers questions about the caller, noting each.

use super::Guest;
use crate::account::Question;
use crate::sandbox::bindings::account::Host;

impl Host for Guest {
    fn id(&mut self) -> Option<String> {
        self.ask(Question::Id).map(str::to_owned)
    }

    fn has_role(&mut self, role: String) -> bool {
        self.ask(Question::HasRole(role)).is_some()
    }

    fn has_scope(&mut self, scope: String) -> bool {
        self.ask(Question::HasScope(scope)).is_some()
    }

    fn claim(&mut self, name: String) -> Option<String> {
        self.ask(Question::Claim(name)).map(str::to_owned)
    }
}

impl Guest {
    fn ask(&self, question: Question) -> Option<&str> {
        let answer = self.account.answer(&question);
        self.recorder.answer(question, answer);
        answer
    }
}
