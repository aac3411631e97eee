mod archives;
mod drafts;
mod signed;
