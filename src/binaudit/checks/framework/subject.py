from binaudit.checks.framework.file_list import FileList

Subject = FileList
